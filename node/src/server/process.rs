//! What a node needs from its process: enough descriptors, and pages of the right size.

use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use raftstore::Store;

const OPEN_FILES_WANTED: u64 = 1 << 20;
const HUGE_PAGES_FROM_BYTES: u64 = 12 << 20;
const FILL_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Returns the new limit. macOS refuses less than its hard limit claims, hence the halving.
pub fn raise_open_file_limit() -> nix::Result<u64> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let tries = std::iter::successors(Some(hard.min(OPEN_FILES_WANTED)), |limit| Some(limit / 2));
    let accepted = |limit: &u64| setrlimit(Resource::RLIMIT_NOFILE, *limit, hard).is_ok();
    Ok(tries.take_while(|limit| *limit > soft).find(accepted).unwrap_or(soft))
}

/// Three ports of clients, and a quarter of the whole for strangers, peers and storage.
pub fn open_files_needed(max_connections: usize) -> u64 {
    4 * max_connections as u64
}

/// The allocator asks for huge pages, which a node with many small tablets leaves mostly empty:
/// they triple its memory. A kernel that refuses costs only that.
pub fn avoid_huge_pages() {
    set_huge_pages(false);
}

/// Once a node holds real data, huge pages make its look-ups faster and waste little.
pub async fn allow_huge_pages_when_filled(store: &Store) {
    while store.memstore_bytes() < HUGE_PAGES_FROM_BYTES {
        tokio::time::sleep(FILL_CHECK_INTERVAL).await;
    }
    set_huge_pages(true);
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn set_huge_pages(are_allowed: bool) {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_thp_disable(!are_allowed).ok();
}
