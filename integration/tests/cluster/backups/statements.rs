//! Who may give the statements, and the forms that are refused.

use anyhow::Result;

use super::{Destination, Operator, refusal};
use crate::accounts::sql_as;
use crate::{FIRST, cluster_of};

#[tokio::test]
async fn only_an_administrator_of_sys_reaches_the_files_and_the_views() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    let (mut operator, uri) = (Operator::at(&cluster, FIRST).await?, &destination.uri);
    operator.back_up(uri).await?;
    operator.0.run("CREATE USER guest").await?;
    let guest = sql_as(&cluster, "guest@sys", "");
    for mut outsider in [guest.await?, cluster.session(FIRST).await?].map(Operator) {
        for statement in [
            &format!("SET DATA_BACKUP_DEST = '{uri}' TENANT = test"),
            "BACKUP TENANT = test",
            "BACKUP DATABASE",
            "CANCEL BACKUP",
            &format!("RESTORE copy FROM '{uri}'"),
            &format!("RESTORE copy FROM '{uri}/absent'"),
            "CANCEL RESTORE test",
        ] {
            assert_eq!(refusal(outsider.alter(statement).await)?.0, 1227, "{statement}");
        }
        refusal(outsider.0.count("oceanbase.CDB_OB_BACKUP_JOB_HISTORY").await)?;
    }
    for (statement, code) in [
        ("BACKUP INCREMENTAL TENANT = test", 1235),
        ("BACKUP TENANT = nobody", 5157),
        ("SET DATA_BACKUP_DEST = 'backups' TENANT = test", 1210),
        (&format!("RESTORE copy FROM '{uri}' UNTIL TIME = '2030-01-01'"), 1235),
        (&format!("RESTORE copy FROM '{uri}/absent'"), 4009),
        (&format!("RESTORE test FROM '{uri}'"), 5156),
    ] {
        assert_eq!(refusal(operator.alter(statement).await)?.0, code, "{statement}");
    }
    operator.restore("empty", uri).await?;
    cluster.session_in("empty", FIRST).await?.run("CREATE TABLE t (id INT)").await?;
    cluster.finish()
}
