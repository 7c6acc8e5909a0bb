//! A cluster's own CA, and the certificates that it issues.
//!
//! They have all that strict verifiers ask for: key identifiers, critical constraints and usages,
//! and every host among the alternative names.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use cluster_config::settings::IdentityFiles;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};

use super::certificate::{now, parse, server_name};
use super::pem::read_key;
use super::{BadFile, Identity};

const AUTHORITY_LIFE: Duration = Duration::days(3653);
/// For machines whose clocks are behind.
const BACKDATING: Duration = Duration::days(1);
const COMMON_NAME_BYTES_MAX: usize = 64;
/// Every node has them, since an account without a password logs in only there.
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// A host name or an IP address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host(String);

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let host = text.trim().trim_start_matches('[').trim_end_matches([']', '.']);
        if host.parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified()) {
            return Err(format!("nobody can connect to {host}: give the address that others use"));
        }
        let name = server_name(host).map_err(|reason| match host.contains(':') {
            true => format!("{reason}: leave the port out"),
            false => reason,
        })?;
        Ok(Self(name.to_str().to_lowercase()))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A new certificate and its key, as PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
    pub until: time::Date,
}

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    until: OffsetDateTime,
}

impl Authority {
    pub fn found() -> Result<Issued, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut parameters = CertificateParams::default();
        // Verifiers look a CA up by its name, so no two may share one.
        let mark = parameters.key_identifier(&key);
        let mark: String = mark.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        parameters.distinguished_name = named(&format!("Ebb CA {mark}"));
        (parameters.not_before, parameters.not_after) =
            (now() - BACKDATING, now() + AUTHORITY_LIFE);
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let (certificate, until) =
            (parameters.self_signed(&key)?.pem(), parameters.not_after.date());
        Ok(Issued { certificate, key: key.serialize_pem(), until })
    }

    pub fn load(files: &IdentityFiles) -> Result<Self, BadFile> {
        let identity = Identity::load(files)?;
        let certificate = &identity.certified.cert[0];
        if !parse(certificate, &files.cert)?.is_ca() {
            return Err(BadFile::new(&files.cert, "it is not the certificate of a CA"));
        }
        let not_pkcs8 = "to sign, it must be in PKCS#8 form, as `openssl pkey -in FILE` prints it";
        let key = KeyPair::try_from(&read_key(&files.key)?);
        let key = key.map_err(|_| BadFile::new(&files.key, not_pkcs8))?;
        let issuer = Issuer::from_ca_cert_der(certificate, key);
        let issuer = issuer.map_err(|error| BadFile::new(&files.cert, error))?;
        Ok(Self { issuer, until: identity.expiry.at })
    }

    /// For a node with these hosts and loopback's. It ends no later than the CA does.
    pub fn issue(&self, hosts: &[Host], days: u16) -> Result<Issued, rcgen::Error> {
        let until = self.until.min(now() + Duration::days(days.into()));
        self.issue_until(hosts, until)
    }

    pub(super) fn issue_until(
        &self,
        hosts: &[Host],
        until: OffsetDateTime,
    ) -> Result<Issued, rcgen::Error> {
        let mut names: Vec<String> = Vec::new();
        for name in hosts.iter().map(|host| &*host.0).chain(LOOPBACK) {
            if !names.iter().any(|listed| listed == name) {
                names.push(name.to_owned());
            }
        }
        let common_name = named(&names[0][..names[0].len().min(COMMON_NAME_BYTES_MAX)]);
        let (mut parameters, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
        parameters.distinguished_name = common_name;
        (parameters.not_before, parameters.not_after) = (until.min(now()) - BACKDATING, until);
        parameters.is_ca = IsCa::ExplicitNoCa;
        parameters.use_authority_key_identifier_extension = true;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let certificate = parameters.signed_by(&key, &self.issuer)?.pem();
        Ok(Issued { certificate, key: key.serialize_pem(), until: until.date() })
    }
}

fn named(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}
