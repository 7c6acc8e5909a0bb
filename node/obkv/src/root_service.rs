//! What the configuration URL answers: the nodes that a client in direct mode may ask for routes.

use serde_json::json;
use table::cluster::Endpoint;

/// A JSON body. It lists only nodes that are up, since a client picks one at random.
pub fn root_service(cluster_name: &str, endpoints: &[Endpoint]) -> String {
    let listed = endpoints.iter().filter(|it| it.is_up).enumerate().map(|(place, endpoint)| {
        let role = if place == 0 { "LEADER" } else { "FOLLOWER" };
        json!({"address": endpoint.obkv.to_string(), "role": role, "sql_port": endpoint.sql_port})
    });
    let nodes: Vec<_> = listed.collect();
    let (code, message) = match nodes.is_empty() {
        true => (503, "no node that is up serves OBKV on an IPv4 address"),
        false => (200, "successful"),
    };
    let data = json!({"ObRegion": cluster_name, "ObRegionId": 1, "RsList": nodes});
    json!({"Code": code, "Success": code == 200, "Message": message, "Data": data}).to_string()
}

#[cfg(test)]
mod tests {
    use cluster_config::NodeId;
    use serde_json::Value;

    use super::*;

    #[test]
    fn only_the_nodes_that_are_up_are_listed() {
        let endpoint = |node: u32, is_up| Endpoint {
            node: NodeId(node),
            obkv: format!("10.0.0.{node}:2882").parse().unwrap(),
            sql_port: 2881,
            zone: None,
            is_up,
        };
        let answer = |nodes: &[_]| root_service("ebb", nodes).parse::<Value>().unwrap();
        let second = json!({"address": "10.0.0.2:2882", "role": "LEADER", "sql_port": 2881});
        assert_eq!(
            answer(&[endpoint(1, false), endpoint(2, true)])["Data"]["RsList"],
            json!([second])
        );
        assert_eq!(answer(&[endpoint(1, false)])["Success"], false);
    }
}
