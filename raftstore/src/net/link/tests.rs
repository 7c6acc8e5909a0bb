use super::*;
use crate::SystemClock;
use crate::clock::Clock;
use crate::proto::peer::Pong;

fn connected() -> (Arc<Link>, Clock) {
    let link = Arc::new(Link::new(NodeId(2), 0));
    link.state.lock().open = true;
    (link, Clock::new(Arc::new(SystemClock), 2, Duration::from_millis(500)))
}

/// Plays a peer whose answers to the first `lost` pings never arrive, until it has been heard.
async fn answer_pings(link: &Link, lost: u64) {
    while link.status().is_none() {
        link.has_frames.notified().await;
        let ping = {
            let mut state = link.state.lock();
            state.buffer.clear();
            state.last_request
        };
        if ping > lost {
            link.on_reply(ping, Pong::default().write_to_bytes().unwrap().into());
        }
    }
}

#[tokio::test]
async fn a_lost_pong_costs_neither_the_peer_nor_the_connection() {
    let (link, clock) = connected();
    tokio::select! {
        () = link.ping_until_silent(&clock) => panic!("it gave up on a live peer"),
        () = answer_pings(&link, 1) => {}
    }
}

#[tokio::test]
async fn a_silent_peer_is_given_up_after_25_pings() {
    let (link, clock) = connected();
    link.ping_until_silent(&clock).await;
    let state = link.state.lock();
    assert_eq!((state.last_request, state.unanswered.len()), (25, 0));
}

#[test]
fn a_peer_that_answers_late_is_alive_but_not_reachable() {
    let (link, _) = connected();
    link.on_pong(PeerStatus::default(), REACHABLE_FOR);
    assert_eq!((link.look(1), link.status()), (Some(PeerStatus::default()), None));
}

#[test]
fn only_replies_wait_for_the_next_dial_and_only_until_it_fails() {
    let (link, _) = connected();
    let waiting_bytes = || link.state.lock().buffer.len();
    link.close();
    assert!(link.send(Kind::Raft, 1, &Pong::default()).is_err());
    assert!(link.clone().request(Kind::Probe, &Pong::default()).is_err());
    assert_eq!(waiting_bytes(), 0);

    link.reply(7, &Pong::default());
    assert!(waiting_bytes() > 0);
    link.close();
    assert_eq!(waiting_bytes(), 0);
}
