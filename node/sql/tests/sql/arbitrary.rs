//! Arbitrary commands, one after another on a live connection. The decoders' own tests cannot show
//! what a command leaves behind for the next.

use fastrand::Rng;

use crate::node::{Node, PATIENCE};
use crate::raw::{Raw, error_code};

const PREPARED: [&str; 4] = [
    "select ?, ? + 1",
    "select * from test.t where k > ? order by at limit ?",
    "replace into test.t (k, at) values (?, ?)",
    "update test.t set words = concat(?, ?)",
];
const QUIT: u8 = 0x01;
const KILL: u8 = 0x0c;

fn bytes(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..40)).map(|_| if rng.bool() { rng.u8(..12) } else { rng.u8(..) }).collect()
}

/// Most are about the statements that were prepared last, whose ids end at `last_id`.
fn command(rng: &mut Rng, last_id: u32) -> Vec<u8> {
    let id = (last_id - rng.u32(..PREPARED.len() as u32)).to_le_bytes();
    let mut kind = || if rng.bool() { rng.u8(..17) } else { rng.u8(245..) };
    let types = [kind(), 0, kind(), 0x80];
    let start = match rng.u8(..16) {
        0..8 => [&[0x17], &id[..], &[0, 1, 0, 0, 0, rng.u8(..8) / 2, 1], &types].concat(),
        8 => [&[0x17], &id[..]].concat(),
        9..12 => [&[0x18], &id[..], &[rng.u8(..3), 0]].concat(),
        12 => [&[rng.u8(0x19..=0x1a)], &id[..]].concat(),
        _ => vec![
            rng.choice((0..0x20).filter(|it| ![QUIT, KILL].contains(it)).collect::<Vec<_>>())
                .unwrap(),
        ],
    };
    [start, bytes(rng)].concat()
}

/// The packets that come before the answer to a further query, which shows that the node has kept
/// its place in the stream.
async fn answer(raw: &mut Raw, command: &[u8]) -> Vec<Vec<u8>> {
    raw.send(0, command).await;
    raw.send(0, b"\x03use `the end`").await;
    let mut packets = Vec::new();
    loop {
        let packet = tokio::time::timeout(PATIENCE, raw.receive()).await.unwrap();
        if packet.ends_with(b"'the end'") {
            return packets;
        }
        packets.push(packet);
    }
}

#[tokio::test]
async fn no_command_ends_the_connection_or_puts_it_out_of_step() {
    let node = Node::start();
    let mut raw = Raw::log_in(&node).await;
    raw.0.set_nodelay(true).unwrap();
    let create = b"\x03create table test.t (k int primary key, at datetime(3), words text)";
    assert_eq!(error_code(&answer(&mut raw, create).await[0]), None);

    let (mut rng, mut executed) = (Rng::with_seed(1), 0);
    for _ in 0..50 {
        let mut last_id = 0;
        for sql in PREPARED {
            let prepared = answer(&mut raw, &[b"\x16", sql.as_bytes()].concat()).await.remove(0);
            assert_eq!(error_code(&prepared), None);
            last_id = u32::from_le_bytes(prepared[1..5].try_into().unwrap());
        }
        for _ in 0..40 {
            let command = command(&mut rng, last_id);
            let packets = answer(&mut raw, &command).await;
            executed += usize::from(command[0] == 0x17 && error_code(&packets[0]).is_none());
        }
    }
    assert!(executed > 100, "only {executed} had valid arguments");
}
