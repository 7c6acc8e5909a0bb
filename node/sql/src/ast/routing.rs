//! The queries by which OBKV clients in direct mode find nodes and tablets.

use table::value::Value;

#[derive(Debug, PartialEq)]
pub struct Routing {
    pub topic: Topic,
    /// Each with its label.
    pub columns: Vec<(Field, String)>,
    pub arguments: Vec<(Slot, Argument)>,
}

/// What there is a row for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Version,
    Tenant,
    Server,
    Replica,
    PartitionColumn,
    Partition,
    Tablet,
    Index,
}

/// What a value in the query stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Tenant,
    TenantId,
    Database,
    Table,
    TableId,
    /// There may be many.
    Tablet,
    Limit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Literal(Value),
    Parameter(usize),
}

/// One of a topic's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub position: usize,
    pub is_text: bool,
}

impl Topic {
    /// The columns that its rows have, in order. A text's name ends in a quote.
    fn columns(self) -> &'static str {
        match self {
            Self::Version => "ob_version'",
            Self::Tenant => "tenant_id",
            Self::Server => "svr_ip' svr_port zone' region' idc'",
            Self::Replica => {
                "tablet_id table_id part_num schema_version role replica_num spare1 ls_id \
                 svr_ip' sql_port svr_port status' stop_time"
            }
            Self::PartitionColumn => {
                "part_key_name' part_key_type part_key_collation_type part_key_idx part_key_extra' \
                 part_level part_num part_type part_expr' part_space part_range_type' \
                 sub_part_num sub_part_type sub_part_space sub_part_range_type' sub_part_expr'"
            }
            Self::Partition => "part_id part_name' tablet_id high_bound_val' sub_part_num",
            Self::Tablet => "tablet_id ls_id",
            Self::Index => "data_table_id table_id index_type",
        }
    }

    pub fn field(self, name: &str) -> Option<Field> {
        let mut fields = self.columns().split(' ').enumerate().map(|(position, spelling)| {
            let name = spelling.trim_end_matches('\'');
            (name, Field { position, is_text: name != spelling })
        });
        fields.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, field)| field)
    }
}
