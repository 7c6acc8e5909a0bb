//! LOAD DATA.

#[derive(Debug, PartialEq)]
pub struct Load {
    pub file_name: String,
}
