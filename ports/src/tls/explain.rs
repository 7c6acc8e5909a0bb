//! Why TLS failed, in words that say what to mend. They hold no time of day, so that the log can
//! tell a repetition.

use std::io;

use tokio_rustls::rustls::{AlertDescription, CertificateError, Error};

/// Leaves an error as it is, unless it is one of TLS.
pub fn explain(error: io::Error) -> io::Error {
    cause_of(&error).map_or(error, |cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// `None` unless the error is one of TLS.
pub fn cause_of(error: &io::Error) -> Option<String> {
    Some(match error.get_ref()?.downcast_ref::<Error>()? {
        Error::InvalidCertificate(flaw) => format!("its certificate {}", describe(flaw)),
        Error::NoCertificatesPresented => "it has shown no certificate".to_owned(),
        Error::InvalidMessage(_) | Error::InappropriateMessage { .. } => {
            "it does not speak TLS: check the port, and give certificates to every node or to none"
                .to_owned()
        }
        Error::AlertReceived(alert) => match refusal(*alert) {
            Some(flaw) => format!("it has refused this node's certificate, {flaw}"),
            None => format!("it has ended TLS with the alert {alert:?}"),
        },
        other => format!("TLS failed: {other}"),
    })
}

pub fn flaw_of_own(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(flaw) => format!("its certificate {}", describe(flaw)),
        other => other.to_string(),
    }
}

fn describe(flaw: &CertificateError) -> String {
    use CertificateError::*;
    match flaw {
        UnknownIssuer | BadSignature => "is from another CA than the one that is trusted".into(),
        Expired | ExpiredContext { .. } => "has expired".into(),
        NotValidYet | NotValidYetContext { .. } => "is not valid yet: check the clocks".into(),
        NotValidForNameContext { expected, .. } => {
            format!("does not name the host {}", expected.to_str())
        }
        InvalidPurpose | InvalidPurposeContext { .. } => {
            "must allow both serverAuth and clientAuth".into()
        }
        other => format!("is not valid: {other}"),
    }
}

fn refusal(alert: AlertDescription) -> Option<&'static str> {
    use AlertDescription::*;
    match alert {
        UnknownCA | DecryptError => Some("which is from another CA than the one that it trusts"),
        CertificateExpired => Some("which by its clock has expired or is not valid yet"),
        BadCertificate => Some("which may not name the host that it has dialled"),
        UnsupportedCertificate | CertificateUnknown => Some("which is unfit for its purpose"),
        _ => None,
    }
}
