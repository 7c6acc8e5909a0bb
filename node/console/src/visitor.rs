//! What a request's headers and address say of who may have sent it.
//!
//! A browser sends requests for any page that it shows, so coming from loopback proves little. A
//! page of another origin is told by `Origin`. One that has rebound its own name to loopback is of
//! the same origin as far as the browser knows, but its name is then in `Host`.

use std::net::{IpAddr, Ipv4Addr};

use actix_web::http::header::HeaderMap;
use table::access::{Proof, split_login};
use table::cluster::Claim;

use crate::{Refusal, Result};

#[derive(Clone, Copy)]
pub struct Visitor<'a> {
    headers: &'a HeaderMap,
    peer: IpAddr,
    has_tls: bool,
}

impl<'a> Visitor<'a> {
    pub fn new(headers: &'a HeaderMap, peer: IpAddr, has_tls: bool) -> Self {
        Self { headers, peer, has_tls }
    }

    pub fn header(self, name: &str) -> Option<&'a str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Whether it is on this machine, is no proxy, and knew that it was calling this machine.
    pub fn is_local(self) -> bool {
        let (host, _) = self.host_and_port();
        let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        let is_forwarded =
            ["forwarded", "x-forwarded-for"].into_iter().any(|it| self.headers.contains_key(it));
        self.peer.to_canonical().is_loopback()
            && (is_address || host.eq_ignore_ascii_case("localhost"))
            && !is_forwarded
    }

    /// `login` is `user@tenant`.
    pub fn claim<'c>(self, login: &'c str, password: &'c [u8]) -> Claim<'c> {
        let (user, tenant) = split_login(login);
        let peer = if self.is_local() { self.peer } else { Ipv4Addr::UNSPECIFIED.into() };
        Claim { tenant, user, proof: Proof::Password(password), peer }
    }

    /// Refuses a POST that a page of another origin could have made.
    pub fn check_origin(self) -> Result<()> {
        let origin = self.header("origin").and_then(|origin| origin.split_once("://"));
        // A proxy may have ended TLS, so a plain request can come from an `https` page.
        let is_own = origin.zip(self.header("host")).is_some_and(|((scheme, authority), host)| {
            authority.eq_ignore_ascii_case(host) && (scheme == "https" || !self.has_tls)
        });
        if !is_own || self.header("sec-fetch-site").is_some_and(|site| site != "same-origin") {
            return Err(Refusal::forbidden(
                "Only the console's own pages may do this: Origin must match Host",
            ));
        }
        let media_type = self.header("content-type").and_then(|it| it.split(';').next());
        if media_type != Some("application/json") {
            return Err(Refusal::bad("The Content-Type must be application/json"));
        }
        Ok(())
    }

    pub fn cookie(self) -> Option<&'a str> {
        let name = self.cookie_name();
        // Another program on the host may have set one that is not text.
        let pairs =
            self.headers.get_all("cookie").flat_map(|it| it.as_bytes().split(|&b| b == b';'));
        let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        pairs.find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The `Set-Cookie` that gives the browser a token, or takes it away.
    pub fn set_cookie(self, token: Option<&str>) -> String {
        let is_secure =
            self.has_tls || self.header("origin").is_some_and(|it| it.starts_with("https:"));
        format!(
            "{}={}; Path=/ui/; HttpOnly; SameSite=Strict{}{}",
            self.cookie_name(),
            token.unwrap_or_default(),
            if is_secure { "; Secure" } else { "" },
            if token.is_none() { "; Max-Age=0" } else { "" },
        )
    }

    /// Cookies ignore ports, and nodes may share a host. And a plain page cannot replace a cookie
    /// that was set over TLS.
    fn cookie_name(self) -> String {
        let (prefix, (_, port)) =
            (if self.has_tls { "__Secure-" } else { "" }, self.host_and_port());
        format!("{prefix}ebb_{}", port.unwrap_or(0))
    }

    fn host_and_port(self) -> (&'a str, Option<u16>) {
        let authority = self.header("host").unwrap_or_default();
        let split =
            authority.rsplit_once(':').and_then(|(host, it)| Some((host, it.parse().ok()?)));
        split.map_or((authority, None), |(host, port)| (host, Some(port)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

    fn headers(lines: &str) -> HeaderMap {
        let pairs = lines.lines().filter_map(|line| line.split_once(": "));
        pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_a_direct_call_of_loopback_is_local() {
        let is_local = |lines, peer| Visitor::new(&headers(lines), peer, false).is_local();
        for local in ["host: 127.0.0.1:2883", "host: [::1]:2883", "host: [::1]", "host: LocalHost"]
        {
            assert!(is_local(local, LOOPBACK), "{local}");
            assert!(!is_local(local, Ipv4Addr::new(192, 0, 2, 1).into()), "{local}");
        }
        for foreign in [
            "",
            "host: rebound.example:2883",
            "host: localhost.example",
            "host: 127.0.0.1.example:2883",
            "host: localhost\nx-forwarded-for: 192.0.2.1",
        ] {
            assert!(!is_local(foreign, LOOPBACK), "{foreign}");
        }
    }

    #[test]
    fn a_post_must_come_from_the_same_origin_as_json() {
        let passes = |lines: &str, has_tls| {
            let headers = headers(&format!("host: db:2883\n{lines}"));
            Visitor::new(&headers, LOOPBACK, has_tls).check_origin().is_ok()
        };
        let json = |origin| format!("content-type: application/json\norigin: {origin}");
        assert!(passes(&json("http://db:2883"), false));
        assert!(passes(&json("https://db:2883"), true));
        assert!(!passes(&json("http://db:2883"), true));
        for foreign in
            ["null", "http://db:2893", "http://db", "http://db:2883\nsec-fetch-site: same-site"]
        {
            assert!(!passes(&json(foreign), false), "{foreign}");
        }
        assert!(!passes("content-type: application/json", false));
        assert!(!passes("content-type: text/plain\norigin: http://db:2883", false));
    }

    #[test]
    fn each_port_has_a_cookie_of_its_own() {
        let headers =
            headers("host: db:2893\ncookie: ebb_2883=a; café; ebb_2893=b; __Secure-ebb_2893=c");
        let [plain, secure] =
            [false, true].map(|has_tls| Visitor::new(&headers, LOOPBACK, has_tls));
        assert_eq!([plain.cookie(), secure.cookie()], [Some("b"), Some("c")]);
        let expected = "__Secure-ebb_2893=t; Path=/ui/; HttpOnly; SameSite=Strict; Secure";
        assert_eq!(secure.set_cookie(Some("t")), expected);
    }
}
