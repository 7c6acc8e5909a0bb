//! `ebb certs`, `--tls`, `--insecure`, `--ssl-ca` and `--password-file`

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::Result;

use crate::sandbox::Sandbox;

fn start_line(sandbox: &Sandbox) -> String {
    let [sql, http, peer] = [0, 2, 3].map(|offset| sandbox.address(offset));
    format!(
        "EBB_SQL_ADDRESS={sql} EBB_HTTP_ADDRESS={http} EBB_ADVERTISE_ADDRESS={peer} \
         EBB_WORKER_THREADS=1 start"
    )
}

#[test]
fn certs_keeps_its_ca_and_hides_its_keys() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let read = |name: &str| fs::read_to_string(sandbox.path(&format!("certs/{name}")));
    assert!(
        sandbox.ebb("certs db1,10.0.0.1")?.contains("certs/db1 is for db1, 10.0.0.1, and loopback")
    );
    let (ca, key, first) = (read("ca.crt")?, read("ca.key")?, read("db1/tls.crt")?);
    assert!(!sandbox.ebb("certs db1 db2")?.contains("Made a CA"));
    assert_eq!([read("ca.crt")?, read("db2/ca.crt")?, read("ca.key")?], [&*ca, &ca, &key]);
    assert_ne!(read("db1/tls.crt")?, first);
    for secret in ["certs/ca.key", "certs/db1/tls.key"] {
        assert_eq!(fs::metadata(sandbox.path(secret))?.permissions().mode() & 0o777, 0o600);
    }
    fs::remove_file(sandbox.path("certs/ca.key"))?;
    sandbox.refuses("certs db3", "certs/ca.key is missing, and a CA is never replaced")?;
    assert_eq!(read("ca.crt")?, ca);
    Ok(())
}

#[test]
fn beyond_loopback_a_node_needs_certificates_or_insecure() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let start = start_line(&sandbox);
    let open = |name, offset| {
        format!("{start} --{name}-address 0.0.0.0:{}", sandbox.address(offset).port())
    };
    for (name, offset) in [("sql", 0), ("obkv", 1), ("http", 2), ("peer", 3)] {
        sandbox.refuses(&open(name, offset), &format!("{name}_address is 0.0.0.0:"))?;
    }
    sandbox.refuses(&format!("{start} --tls-dir absent"), "cannot use absent/tls.crt")?;
    assert!(!sandbox.path("ebb-data").exists());

    // The SQL port, since nobody on another machine can log in to it.
    let open = open("sql", 0);
    sandbox.spawn(&format!("{open} --insecure"))?.read_until("whoever reaches the peer port")?;
    sandbox.ebb("certs localhost --days 5")?;
    let mut node = sandbox.spawn(&format!("{open} --tls-dir certs/localhost"))?;
    assert!(!node.read_until("renew it")?.contains("insecure"));
    Ok(())
}

#[test]
fn clients_can_be_shown_another_certificate_and_nothing_plain_enters_their_tls() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb("certs localhost")?;
    sandbox.ebb("certs localhost --dir public")?;
    let flags = "--tls-dir certs/localhost --tls-service-cert public/localhost/tls.crt \
        --tls-service-key public/localhost/tls.key";
    let mut node = sandbox.spawn(&format!("{} {flags}", start_line(&sandbox)))?;
    node.read_until(" ready,")?;
    let sql = format!("sql -P{} -e SELECT@@have_ssl --ssl-ca", sandbox.address(0).port());
    assert!(sandbox.ebb(&format!("{sql} public/ca.crt"))?.contains("YES"));
    sandbox.refuses(&format!("{sql} certs/ca.crt"), "its certificate is from another CA")?;
    let by_file = format!("{sql} public/ca.crt --password-file password");
    fs::write(sandbox.path("password"), "wrong\n")?;
    sandbox.refuses(&by_file, "ERROR 1045")?;
    fs::write(sandbox.path("password"), "\u{feff}\r\nonly the first line counts")?;
    sandbox.ebb(&by_file)?;

    // A login slipped in behind the request for TLS is taken for a bad handshake.
    let mut raw = TcpStream::connect(sandbox.address(0))?;
    raw.set_read_timeout(Some(Duration::from_secs(60)))?;
    let (head, mut answer) = ([&b"\0\x8a\0\0"[..], &[0; 28]].concat(), Vec::new());
    raw.write_all(&[&b"\x20\0\0\x01"[..], &head, b"\x26\0\0\x02", &head, b"root\0\0"].concat())?;
    raw.read_to_end(&mut answer)?;
    let after_greeting = &answer[4 + usize::from(answer[0])..];
    assert!(matches!(after_greeting, [0x15, 3, 3, 0, 2, 2, _]), "no alert: {after_greeting:?}");
    Ok(())
}

#[test]
fn a_local_cluster_turns_to_tls_and_remembers_it() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let up = format!("{} --detach --nodes 1", sandbox.up());
    sandbox.ebb(&up)?;
    sandbox.sql(0, &["CREATE TABLE t (a INT PRIMARY KEY)"])?;
    sandbox.refuses(&format!("{up} --tls"), "is running without --tls")?;
    sandbox.ebb("certs localhost")?;
    let port = sandbox.address(0).port();
    sandbox.refuses(&format!("sql -P{port} --ssl-ca certs/ca.crt"), "offers no TLS")?;
    sandbox.ebb("cluster down")?;

    let printed = sandbox.ebb(&format!("{up} --tls --faults"))?;
    assert!(printed.contains(&format!("sql -P{port} --ssl-ca=.ebb/certs/ca.crt\n")), "{printed}");
    assert!(printed.contains(&format!("https://{}", sandbox.address(2))), "{printed}");
    fs::write(sandbox.path("rows.csv"), "a\n7\n")?;
    sandbox.ebb(&format!("import t rows.csv -P{port} --ssl-ca .ebb/certs/ca.crt"))?;
    sandbox.ebb("cluster add")?;
    sandbox.ebb("cluster remove 1")?;
    sandbox.ebb("cluster down")?;

    fs::remove_dir_all(sandbox.path(".ebb/certs/localhost"))?;
    sandbox.ebb("cluster up --detach")?;
    assert_eq!(sandbox.sql(10, &["SELECT a, @@have_ssl FROM t"])?, ["7", "YES"]);
    sandbox.ebb("cluster down")?;
    sandbox.ebb("cluster up --detach --tls=false")?;
    assert_eq!(sandbox.sql(10, &["SELECT a, @@have_ssl FROM t"])?, ["7", "DISABLED"]);
    Ok(())
}
