//! The listings of databases and tables.

use table::Result;

use super::{Compiled, Executor, Listed, Wanted};
use crate::ast::TableName;
use crate::error::unsupported;
use crate::information::{COLUMNS, STATISTICS, TABLES, View, row};
use crate::{parse, render};

impl Executor<'_> {
    pub(super) async fn tables(&mut self, database: &str, full: bool) -> Result<Listed> {
        let picks = if full { "Table_name Table_type" } else { "Table_name" };
        let (database, mut listed) = self.about_database(database, picks).await?;
        listed.headings[0].label = format!("Tables_in_{database}");
        Ok(listed)
    }

    pub(super) async fn table_status(&mut self, database: &str) -> Result<Listed> {
        let picks = "Name=TABLE_NAME Engine Version Row_format Rows=TABLE_ROWS Avg_row_length \
                     Data_length Max_data_length Index_length Data_free Auto_increment Create_time \
                     Update_time Check_time Collation=TABLE_COLLATION Checksum Create_options \
                     Comment=TABLE_COMMENT";
        Ok(self.about_database(database, picks).await?.1)
    }

    /// Also returns the database's name as it was created.
    async fn about_database(&mut self, database: &str, picks: &str) -> Result<(String, Listed)> {
        let database = self.find_database(database).await?;
        let wanted = Wanted { database: Some(database.as_str().into()), table: None };
        let mut rows = self.view_rows(&TABLES, &wanted).await?;
        // Names that differ only in their accents are equal as text.
        rows.retain(|row| Some(&row[1]) == wanted.database.as_ref());
        Ok((database, Listed::picked(&TABLES, picks, rows)))
    }

    pub(super) async fn show_columns(
        &self,
        name: &TableName,
        compiled: &Compiled,
        full: bool,
    ) -> Result<Listed> {
        let picks = if full {
            "Field=COLUMN_NAME Type=COLUMN_TYPE Collation=COLLATION_NAME Null=IS_NULLABLE \
             Key=COLUMN_KEY Default=COLUMN_DEFAULT Extra Privileges Comment=COLUMN_COMMENT"
        } else {
            "Field=COLUMN_NAME Type=COLUMN_TYPE Null=IS_NULLABLE Key=COLUMN_KEY \
             Default=COLUMN_DEFAULT Extra"
        };
        self.about_table(name, compiled, &COLUMNS, picks).await
    }

    pub(super) async fn show_indexes(
        &self,
        name: &TableName,
        compiled: &Compiled,
    ) -> Result<Listed> {
        let picks = "Table=TABLE_NAME Non_unique Key_name=INDEX_NAME Seq_in_index Column_name \
                     Collation Cardinality Sub_part Packed Null=NULLABLE Index_type Comment \
                     Index_comment";
        self.about_table(name, compiled, &STATISTICS, picks).await
    }

    async fn about_table(
        &self,
        name: &TableName,
        compiled: &Compiled,
        view: &View,
        picks: &str,
    ) -> Result<Listed> {
        let subject = self.subject(name, compiled.database_of(name)?).await?;
        Ok(Listed::picked(view, picks, self.rows_about(view, vec![subject]).await?))
    }

    pub(super) async fn show_create_table(
        &self,
        name: &TableName,
        compiled: &Compiled,
    ) -> Result<Listed> {
        let subject = self.subject(name, compiled.database_of(name)?).await?;
        let Some(schema) = subject.schema() else {
            return Err(unsupported("SHOW CREATE TABLE for a system view: use DESCRIBE"));
        };
        let zone = &self.session.variables.time_zone;
        let sql = render::create_table(&subject.name, schema, subject.next_id, zone);
        Ok(Listed::new("Table Create+Table", [row![&*subject.name, self.requoted(sql)]]))
    }

    pub(super) async fn show_create_database(
        &self,
        name: &str,
        is_conditional: bool,
    ) -> Result<Listed> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let name = self.find_database(name).await?;
        let Some(database) = catalog.tenant(self.session.tenant)?.database(&name) else {
            return Err(unsupported("SHOW CREATE DATABASE for a system database"));
        };
        let sql = format!(
            "CREATE DATABASE {}{} /*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE {} */",
            if is_conditional { "/*!32312 IF NOT EXISTS*/ " } else { "" },
            render::quote_name(&database.name),
            database.collation.name(),
        );
        Ok(Listed::new("Database Create+Database", [row![name, self.requoted(sql)]]))
    }

    pub(super) fn requoted(&self, sql: String) -> String {
        if self.session.variables.sql_mode.ansi_quotes {
            parse::with_ansi_quotes(&sql)
        } else {
            sql
        }
    }
}
