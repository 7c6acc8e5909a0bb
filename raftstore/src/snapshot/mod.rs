//! Streams a whole tree to a replica that is new, is damaged, or needs entries which were cut.
//!
//! The sender offers Raft's snapshot message, which names the members but carries no keys, and then
//! the keys of one view in checksummed chunks. The receiver writes them straight to the files of a
//! new tree, and only then shows the message to its replica. Either side holds a few chunks at
//! most. Nothing counts before the receiver's log names the new tree, so after a crash on either
//! side the leader simply starts again.

mod chunks;
mod receive;
mod send;
mod throttle;

use std::time::Duration;

pub use receive::receive;
pub use send::send;
pub use throttle::Throttle;

pub const RETRY_PAUSE: Duration = Duration::from_millis(500);
const CHUNKS_QUEUED: usize = 2;
