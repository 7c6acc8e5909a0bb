use std::fs;
use std::path::PathBuf;

use cluster_config::settings::IdentityFiles;
use tempfile::TempDir;
use time::Duration;
use tokio::io::{AsyncReadExt, duplex};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::certificate::{now, server_name};
use super::*;

const ADDRESS: &str = "db1.example:2884";

struct Site {
    dir: TempDir,
    ca: Issued,
    authority: Authority,
}

impl Site {
    fn new() -> Self {
        let (dir, ca) = (tempfile::tempdir().unwrap(), Authority::found().unwrap());
        let files =
            IdentityFiles { cert: dir.path().join("ca.crt"), key: dir.path().join("ca.key") };
        fs::write(&files.cert, &ca.certificate).unwrap();
        fs::write(&files.key, &ca.key).unwrap();
        Self { dir, ca, authority: Authority::load(&files).unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn issue(&self, days: i64) -> Issued {
        let hosts = ["DB1.example".parse().unwrap(), "[fd00::1]".parse().unwrap()];
        self.authority.issue_until(&hosts, now() + Duration::days(days)).unwrap()
    }

    fn load(&self, cert: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Identity, String> {
        let files = IdentityFiles { cert: self.path("tls.crt"), key: self.path("tls.key") };
        fs::write(&files.cert, cert).unwrap();
        fs::write(&files.key, key).unwrap();
        Identity::load(&files).map_err(|error| error.to_string())
    }

    fn identity(&self) -> Identity {
        let Issued { certificate, key, .. } = self.issue(90);
        self.load(certificate, key).unwrap()
    }

    /// Trusts this site's CA, and those of `others`.
    fn node(&self, others: &[&Site]) -> PeerTls {
        let trusted: String = others.iter().chain([&self]).map(|it| &*it.ca.certificate).collect();
        fs::write(self.path("trusted.crt"), trusted).unwrap();
        PeerTls::new(&self.identity(), &self.path("trusted.crt"), ADDRESS).unwrap()
    }
}

#[test]
fn files_are_read_however_they_were_saved() {
    let site = Site::new();
    let Issued { certificate, key, .. } = site.issue(90);
    let ca = &site.ca.certificate;
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("Bag Attributes\n  {}", text.replace('\n', " \n  ")).into(),
        |text| text.trim_end().replace("-\n-", "--").into(),
    ];
    for chain in [format!("{certificate}{ca}"), format!("{ca}{key}{certificate}")] {
        for saved in forms {
            let identity = site.load(saved(&chain), saved(&format!("{ca}{key}"))).unwrap();
            assert_eq!(identity.certified.cert.len(), 2);
            PeerTls::new(&identity, &site.path("ca.crt"), "[fd00::1]:2884").unwrap();
        }
    }
}

#[test]
fn a_file_that_is_of_no_use_is_named_with_the_cause() {
    let site = Site::new();
    let (Issued { certificate, key, .. }, other) = (site.issue(90), site.issue(-2));
    let expired = format!("tls.crt: its certificate expired on {}", other.until);
    let hollow = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----";
    for (cert, key, cause) in [
        (&*certificate, &*other.key, "tls.key: it is not the key of the certificate in"),
        (&other.certificate, &other.key, &expired),
        (&key, &certificate, "tls.crt: it holds no certificate"),
        (&certificate, &certificate, "tls.key: it holds no private key"),
        (&certificate, &key.replace("PRIVATE", "ENCRYPTED PRIVATE"), "the key is encrypted"),
        (&certificate[..200], &key, "tls.crt: it is cut short"),
        (&certificate, &key.replacen("\nM", "\n?", 1), "tls.key: it is damaged"),
        (hollow, &key, "tls.crt: a certificate in it is damaged"),
        ("", &key, "tls.crt: it is not PEM"),
    ] {
        let error = site.load(cert, key).err().unwrap();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_node_finds_out_at_its_start_that_its_peers_would_refuse_it() {
    let (site, foreign) = (Site::new(), Site::new());
    let refusal = |ca: &Site, address| {
        PeerTls::new(&site.identity(), &ca.path("ca.crt"), address).err().unwrap().to_string()
    };
    assert!(refusal(&foreign, ADDRESS).contains("is from another CA"));
    assert!(refusal(&site, "db2.example:2884").contains("does not name the host db2.example"));
    let ca = site.load(&site.ca.certificate, &site.ca.key).unwrap();
    let refusal = PeerTls::new(&ca, &site.path("ca.crt"), ADDRESS).err().unwrap();
    assert!(refusal.to_string().contains("it is the certificate of a CA"));

    let Issued { certificate, key, .. } = site.issue(29);
    assert!(site.load(certificate, key).unwrap().expiry.is_near());
    assert!(!site.identity().expiry.is_near());
    assert_eq!(site.authority.issue(&[], u16::MAX).unwrap().until, site.ca.until);
}

/// What the caller and the called make of each other.
async fn meet(caller: &PeerTls, called: &PeerTls, address: &str) -> [String; 2] {
    let (near, far) = duplex(64 << 10);
    let call = async { caller.connect(address, near).await?.read_u8().await.map_err(explain) };
    let answer = async {
        let mut connection = called.accept(far).await?;
        tokio::io::AsyncWriteExt::write_u8(&mut connection, 7).await.map(|()| 7)
    };
    let ends: [_; 2] = tokio::join!(call, answer).into();
    ends.map(|end| end.map_or_else(|error| error.to_string(), |byte| byte.to_string()))
}

#[tokio::test]
async fn both_sides_say_why_a_certificate_was_refused() {
    let (site, foreign) = (Site::new(), Site::new());
    let (member, intruder) = (site.node(&[]), foreign.node(&[&site]));
    assert_eq!(meet(&member, &site.node(&[]), ADDRESS).await, ["7", "7"]);

    let refused = "it has refused this node's certificate, which is from another CA than the one \
        that it trusts";
    let refusing = "its certificate is from another CA than the one that is trusted";
    assert_eq!(meet(&intruder, &member, ADDRESS).await, [refused, refusing]);
    assert_eq!(meet(&member, &intruder, ADDRESS).await, [refusing, refused]);
    let [caller, called] = meet(&member, &member, "db2.example:2884").await;
    assert_eq!(caller, "its certificate does not name the host db2.example");
    assert!(called.contains("may not name the host"), "{called}");
}

#[tokio::test]
async fn a_caller_without_a_certificate_is_refused() {
    let (site, mut roots) = (Site::new(), RootCertStore::empty());
    roots.add_parsable_certificates(read_authorities(&site.path("ca.crt")).unwrap());
    let client =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let client = client.unwrap().with_root_certificates(roots).with_no_client_auth();
    let ((near, far), member) = (duplex(64 << 10), site.node(&[]));
    let call = TlsConnector::from(Arc::new(client)).connect(server_name("::1").unwrap(), near);
    let (_, answer) = tokio::join!(call, member.accept(far));
    assert_eq!(answer.unwrap_err().to_string(), "it has shown no certificate");
}

#[test]
fn a_host_is_a_name_or_an_address_that_can_be_dialled() {
    for (text, cause) in
        [("db1:2884", "leave the port out"), ("0.0.0.0", "nobody"), ("../x", "neither")]
    {
        assert!(text.parse::<Host>().unwrap_err().contains(cause), "{text}");
    }
}
