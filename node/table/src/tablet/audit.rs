//! Proves that a tablet's index entries are exactly those of its rows.

use raftstore::{Direction, Source, StorageError};

use super::indexer::Indexer;
use super::{TabletState, lagging_indexes};
use crate::codec::key;
use crate::codec::row::Body;

/// Returns what is wrong: nothing, if all is well. Reads every row and entry of `source`.
///
/// Each entry that a row needs is looked up, and must name that row. So those are all different,
/// and if their number is that of the stored entries, there are no others. A lazy index is passed
/// over until it has caught up.
pub fn audit_indexes(
    source: &dyn Source,
    state: &TabletState,
) -> Result<Vec<String>, StorageError> {
    let (mut indexer, lagging) = (Indexer::of(state), lagging_indexes(source, state)?);
    let (mut rows, mut found, mut missing) = (0, 0_u64, Vec::<(&str, u64)>::new());
    for pair in source.range(&key::rows(), Direction::Forward) {
        let (key, row) = pair?;
        rows += 1;
        let Some(indexer) = &mut indexer else { continue };
        for entry in indexer.entries(&key, Body::of_row(&row)?)? {
            if lagging.contains(&entry.index.id) {
                continue;
            }
            if source.get(&entry.key)?.is_some_and(|holder| holder == key) {
                found += 1;
            } else if let Some((_, count)) = missing.iter_mut().find(|it| it.0 == entry.index.name)
            {
                *count += 1;
            } else {
                missing.push((&entry.index.name, 1));
            }
        }
    }
    let mut stored = 0;
    for pair in source.range(&key::entries(), Direction::Forward) {
        let (key, _) = pair?;
        if lagging.iter().any(|&index| key.starts_with(&key::index_prefix(index))) {
            continue;
        }
        let mut litter = state.backlog.litter.iter();
        stored += u64::from(!litter.any(|span| (&*span.start..&*span.end).contains(&&*key)));
    }

    let lacks = |(name, count)| format!("the index '{name}' lacks {count} of the rows");
    let mut findings: Vec<_> = missing.into_iter().map(lacks).collect();
    if stored > found && !state.retired {
        findings.push(format!("{} of the index entries match no row", stored - found));
    }
    if rows != state.rows {
        findings.push(format!("it counts {} rows, but holds {rows}", state.rows));
    }
    Ok(findings)
}
