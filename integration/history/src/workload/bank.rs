//! Tellers on every node move money by a stored procedure, while auditors add it up at every level.

use super::player::{Cast, Player};
use crate::Workload;
use crate::operation::{Action, Key, Value};

/// Few, so that transfers collide.
pub const ACCOUNTS: Key = 4;
pub const OPENING_BALANCE: Value = 100;
pub const BANK_TOTAL: Value = ACCOUNTS * OPENING_BALANCE;
pub const OVERDRAWN: &str = "overdrawn";

/// It credits first, so a transfer that throws has a write to undo.
pub const TRANSFER: &str = r#"function (from, to, amount) {
    const add = (key, sum, then) =>
        __.readDocument(`${__.getAltLink()}/docs/${key}`, (error, account) => {
            if (error) throw error;
            if (account.v + sum < 0) throw new Error("overdrawn");
            __.replaceDocument(account._self, {...account, v: account.v + sum}, then);
        });
    add(to, amount, (error) => {
        if (error) throw error;
        add(from, -amount);
    });
}"#;

pub fn bank(cast: &mut Cast) {
    cast.add(Workload::Bank, cast.nodes(), |player, _| move_money(player));
    cast.add(Workload::Bank, cast.nodes(), |player, _| audit(player));
}

async fn move_money(mut player: Player) {
    while player.rest(1.0).await {
        let from = player.rng.u64(..ACCOUNTS);
        let to = (from + player.rng.u64(1..ACCOUNTS)) % ACCOUNTS;
        let amount = player.rng.u64(1..OPENING_BALANCE / 2);
        player.perform(Action::Transfer { from, to, amount }).await;
    }
}

async fn audit(mut player: Player) {
    for level in Workload::Bank.levels().cycle() {
        if !player.rest(2.0).await {
            return;
        }
        player.perform(Action::Scan { level }).await;
    }
}
