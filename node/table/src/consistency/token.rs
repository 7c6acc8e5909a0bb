//! The session token: how far a session has seen into each tablet's log.
//!
//! In memory it may list any number of tablets. Its text lists the latest [`LISTED_MAX`], and says
//! whether there were more:
//!
//! ```text
//! ebb1.<cluster>.<catalog version>.<all|some>.<tablet>-<index>_<tablet>-<index>.<checksum>
//! ```
//!
//! The checksum catches a token that was cut short or garbled. It is no signature: a token grants
//! nothing, and only makes its own session's reads wait.

use std::fmt::Display;

use cluster_config::{ClusterId, TabletId};
use rustc_hash::FxHashMap;

use crate::{Code, Error, Result};

const LISTED_MAX: usize = 64;
/// More than the text of [`LISTED_MAX`] tablets can take.
const TEXT_BYTES_MAX: usize = 4096;
const FORMAT: &str = "ebb1";

/// The least that a session's next read of a tablet must include.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Floor {
    Index(u64),
    /// The session may have seen anything that is committed.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Token {
    marks: FxHashMap<TabletId, Mark>,
    /// Whether the session has seen tablets that `marks` leaves out.
    is_partial: bool,
    /// The first version of the catalog that shows all of the session's own DDL.
    catalog_version: u64,
    turns: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    index: u64,
    /// Higher for a tablet that was used later.
    turn: u64,
}

impl Token {
    /// That of a session which may have seen anything in the tablets that are not then added.
    pub fn partial() -> Self {
        Self { is_partial: true, ..Self::default() }
    }

    pub fn floor(&self, tablet: TabletId) -> Floor {
        match self.marks.get(&tablet) {
            Some(mark) => Floor::Index(mark.index),
            None if self.is_partial => Floor::Unknown,
            None => Floor::Index(0),
        }
    }

    pub(crate) fn catalog_version(&self) -> u64 {
        self.catalog_version
    }

    pub(crate) fn newest_tablet(&self) -> Option<TabletId> {
        self.marks.keys().copied().max()
    }

    /// Notes a write, or a read that kept to this token's floor.
    pub fn advance(&mut self, tablet: TabletId, index: u64) {
        self.turns += 1;
        let mark = self.marks.entry(tablet).or_default();
        *mark = Mark { index: mark.index.max(index), turn: self.turns };
    }

    /// Notes a read that ignored the floor, and so cannot stand in for one that is unknown.
    pub(crate) fn glimpse(&mut self, tablet: TabletId, index: u64) {
        if self.floor(tablet) != Floor::Unknown {
            self.advance(tablet, index);
        }
    }

    pub(crate) fn advance_catalog(&mut self, version: u64) {
        self.catalog_version = self.catalog_version.max(version);
    }

    pub(crate) fn forget(&mut self, is_dropped: impl Fn(TabletId) -> bool) {
        self.marks.retain(|&tablet, _| !is_dropped(tablet));
    }

    /// All that either has seen. The tablets of `later` count as the latest.
    pub(crate) fn joined(&self, later: &Self) -> Self {
        let mut joined = Self {
            is_partial: self.is_partial || later.is_partial,
            catalog_version: self.catalog_version.max(later.catalog_version),
            ..Self::default()
        };
        for (tablet, _) in self.oldest_first().into_iter().chain(later.oldest_first()) {
            if let Floor::Index(index) = self.floor(tablet).max(later.floor(tablet)) {
                joined.advance(tablet, index);
            }
        }
        joined
    }

    fn oldest_first(&self) -> Vec<(TabletId, Mark)> {
        let mut marks: Vec<_> = self.marks.iter().map(|(&tablet, &mark)| (tablet, mark)).collect();
        marks.sort_unstable_by_key(|(_, mark)| mark.turn);
        marks
    }

    pub fn to_text(&self, cluster: ClusterId) -> String {
        let marks = self.oldest_first();
        let (left_out, listed) = marks.split_at(marks.len().saturating_sub(LISTED_MAX));
        let extent = if self.is_partial || !left_out.is_empty() { "some" } else { "all" };
        let listed = listed.iter().map(|(tablet, mark)| format!("{tablet}-{}", mark.index));
        let (listed, version) = (Vec::from_iter(listed).join("_"), self.catalog_version);
        let body = format!("{FORMAT}.{:016x}.{version}.{extent}.{listed}", cluster.0);
        format!("{body}.{}", checksum(&body))
    }

    /// The empty text is the token of a session that has seen nothing.
    pub(crate) fn parse(text: &str, cluster: ClusterId) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        match Self::decode(text) {
            Some((issuer, token)) if issuer == cluster => Ok(token),
            Some(_) => Err(refused("it is from another cluster")),
            None => Err(refused("it is malformed. Pass it on whole and unchanged")),
        }
    }

    fn decode(text: &str) -> Option<(ClusterId, Self)> {
        let (body, sum) = (text.len() <= TEXT_BYTES_MAX).then(|| text.rsplit_once('.'))??;
        let [FORMAT, issuer, version, extent @ ("all" | "some"), listed] =
            Vec::from_iter(body.split('.'))[..]
        else {
            return None;
        };
        let (is_partial, catalog_version) = (extent == "some", version.parse().ok()?);
        let mut token = Self { is_partial, catalog_version, ..Self::default() };
        for mark in listed.split_terminator('_') {
            let (tablet, index) = mark.split_once('-')?;
            token.advance(TabletId(tablet.parse().ok()?), index.parse().ok()?);
        }
        let issuer = ClusterId(u64::from_str_radix(issuer, 16).ok()?);
        (sum == checksum(body)).then_some((issuer, token))
    }
}

fn checksum(body: &str) -> String {
    format!("{:08x}", crc32fast::hash(body.as_bytes()))
}

pub fn refused(why: impl Display) -> Error {
    Code::BAD_VARIABLE_VALUE.error(format!("The session token is not valid: {why}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CLUSTER: ClusterId = ClusterId(0xebb);

    fn having_seen(tablets: impl IntoIterator<Item = u64>, index: u64) -> Token {
        let mut token = Token::default();
        tablets.into_iter().for_each(|tablet| token.advance(TabletId(tablet), index));
        token
    }

    fn carried(token: &Token) -> Token {
        Token::parse(&token.to_text(CLUSTER), CLUSTER).unwrap()
    }

    #[test]
    fn the_text_is_stable_and_belongs_to_one_cluster() {
        let mut token = having_seen([200_002, 200_001], 7);
        token.advance_catalog(3);
        let text = token.to_text(CLUSTER);
        assert!(text.starts_with("ebb1.0000000000000ebb.3.all.200002-7_200001-7."), "{text}");
        assert_eq!(carried(&token).catalog_version(), 3);
        assert!(Token::parse(&text, ClusterId(1)).unwrap_err().message.contains("another cluster"));
    }

    #[test]
    fn the_text_lists_the_latest_64_tablets() {
        assert_eq!(carried(&having_seen(0..64, 7)).floor(TabletId(64)), Floor::Index(0));
        let token = carried(&having_seen((0..5000).chain([0]), 7));
        let floors = [0, 4936, 4937].map(|tablet| token.floor(TabletId(tablet)));
        assert_eq!(floors, [Floor::Index(7), Floor::Unknown, Floor::Index(7)]);

        let mut largest = having_seen(u64::MAX - 100..=u64::MAX, u64::MAX);
        largest.advance_catalog(u64::MAX);
        assert_eq!(carried(&largest).floor(TabletId(u64::MAX)), Floor::Index(u64::MAX));
    }

    #[test]
    fn a_token_that_was_cut_or_changed_is_malformed() {
        let text = having_seen(1..4, 25).to_text(CLUSTER);
        for at in 1..text.len() {
            let other = if &text[at..=at] == "1" { '2' } else { '1' };
            let changed = format!("{}{other}{}", &text[..at], &text[at + 1..]);
            for bad in [&text[..at], &changed] {
                assert!(Token::parse(bad, CLUSTER).unwrap_err().message.contains("malformed"));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 32,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// A session hops between nodes, each of which has seen things of its own.
        #[test]
        fn a_token_never_claims_less_than_was_seen(
            steps in prop::collection::vec((0..20_u8, 0..100_u64, 0..50_u64), 0..400),
        ) {
            let (mut token, mut seen) = (Token::default(), BTreeMap::new());
            for (action, number, index) in steps {
                let tablet = TabletId(number);
                let highest: &mut u64 = seen.entry(tablet).or_default();
                match action {
                    0 => token = carried(&having_seen(0..number, index).joined(&token)),
                    1..10 => token.glimpse(tablet, index),
                    _ => token.advance(tablet, index.max(*highest)),
                }
                if action > 0 {
                    *highest = index.max(*highest);
                }
                prop_assert!(seen.iter().all(|(&it, &index)| token.floor(it) >= Floor::Index(index)));
            }
        }
    }
}
