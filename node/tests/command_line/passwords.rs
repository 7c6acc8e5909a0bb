//! A cluster whose `root`s have passwords.

use std::fs;

use anyhow::Result;

use crate::sandbox::{Sandbox, eventually};

#[test]
fn the_launcher_takes_roots_password_and_a_lost_one_can_be_replaced() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let up = format!("{} --detach --nodes 1", sandbox.up());
    let log_in = format!("sql -P{} -uroot@sys -e SELECT(1)", sandbox.address(0).port());
    sandbox.ebb(&up)?;
    sandbox.sql_in("sys", 0, &["SET PASSWORD = 'first'"])?;
    sandbox.refuses("cluster remove 1", "give its password in the variable MYSQL_PWD")?;
    sandbox.refuses("MYSQL_PWD=first cluster remove 1", "Refused")?;
    sandbox.ebb(&format!("MYSQL_PWD=first {up} --auto-ttl --document-key {}", "A1".repeat(12)))?;
    sandbox.ebb("cluster down")?;

    let file = sandbox.path("password");
    fs::write(&file, "\n")?;
    let [sql, http, peer] = [0, 2, 3].map(|offset| sandbox.address(offset));
    let ports = format!("--sql-address {sql} --http-address {http} --peer-address {peer}");
    sandbox.refuses(&format!("start {ports} --root-password-file password"), "line is empty")?;
    fs::write(&file, "\u{feff}second\r\n")?;
    sandbox.ebb(&format!("EBB_ROOT_PASSWORD_FILE={} {up}", file.display()))?;
    eventually(|| sandbox.ebb(&format!("{log_in} -psecond")))?;
    sandbox.refuses(&format!("{log_in} -pfirst"), "ERROR 1045")
}
