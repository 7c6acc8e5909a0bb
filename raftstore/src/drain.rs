//! What a node does before it stops, so that nobody has to find out by a timeout.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::node::Node;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub async fn drain(node: &Node) {
    let mut led = HashMap::new();
    let find_led = || {
        let leads = |leader: crate::Leader| leader.node == node.id();
        let led = node.replicas().into_iter().filter(move |it| it.leader().is_some_and(leads));
        led.map(|replica| (replica.tablet, replica))
    };
    led.extend(find_led());
    node.draining.store(true, Relaxed);
    // That wakes the leaders, and each finds that it is unfit to lead.
    node.vigil.look(node);
    loop {
        led.extend(find_led());
        let asked = led.values().map(|replica| replica.is_handing_over());
        if !join_all(asked).await.contains(&true) {
            break;
        }
        sleep(POLL_INTERVAL).await;
    }
    let last_write = node.routes.last_sequence();
    while node.routes.has_open_through(last_write) {
        sleep(POLL_INTERVAL).await;
    }
}
