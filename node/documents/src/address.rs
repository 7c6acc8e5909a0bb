//! What a path names: a resource, a feed of them, or the account.

use percent_encoding::percent_decode_str;
use table::catalog::ResourceKind::{self, *};

use crate::error::{Error, Result};
use crate::rid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    Resources(ResourceKind),
    Documents,
    KeyRanges,
    Conflicts,
}

/// Each with its segment of a path, the member that lists it, and its parent.
const FEEDS: [(Feed, &str, &str, Option<ResourceKind>); 11] = [
    (Feed::Resources(Database), "dbs", "Databases", None),
    (Feed::Resources(Offer), "offers", "Offers", None),
    (Feed::Resources(Container), "colls", "DocumentCollections", Some(Database)),
    (Feed::Resources(User), "users", "Users", Some(Database)),
    (Feed::Resources(Permission), "permissions", "Permissions", Some(User)),
    (Feed::Documents, "docs", "Documents", Some(Container)),
    (Feed::Resources(Procedure), "sprocs", "StoredProcedures", Some(Container)),
    (Feed::Resources(Trigger), "triggers", "Triggers", Some(Container)),
    (Feed::Resources(Function), "udfs", "UserDefinedFunctions", Some(Container)),
    (Feed::Conflicts, "conflicts", "Conflicts", Some(Container)),
    (Feed::KeyRanges, "pkranges", "PartitionKeyRanges", Some(Container)),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// Each names a member of a feed of the one before.
    pub links: Vec<(Feed, String)>,
    /// Set if the path ends in a feed.
    pub feed: Option<Feed>,
}

impl Feed {
    fn facts(self) -> (Self, &'static str, &'static str, Option<ResourceKind>) {
        *FEEDS.iter().find(|facts| facts.0 == self).expect("every feed is listed")
    }

    pub fn segment(self) -> &'static str {
        self.facts().1
    }

    pub fn list_name(self) -> &'static str {
        self.facts().2
    }

    pub fn under(parent: ResourceKind) -> impl Iterator<Item = Self> {
        FEEDS.into_iter().filter(move |facts| facts.3 == Some(parent)).map(|facts| facts.0)
    }
}

impl Address {
    pub fn of_path(path: &str) -> Result<Self> {
        let decode = |segment| match percent_decode_str(segment).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(Error::bad("The path is not UTF-8")),
        };
        Self::of_segments(segments(path).map(decode).collect::<Result<_>>()?)
    }

    /// A link is a path that is not percent-encoded.
    pub fn of_link(link: &str) -> Result<Self> {
        Self::of_segments(segments(link).map(str::to_owned).collect())
    }

    fn of_segments(segments: Vec<String>) -> Result<Self> {
        let (mut address, mut segments) = (Self::default(), segments.into_iter());
        while let Some(segment) = segments.next() {
            let parent = address.links.last().map(|(feed, _)| *feed);
            let mut feeds = FEEDS.iter().filter(|facts| facts.3.map(Feed::Resources) == parent);
            let feed = match (feeds.find(|facts| facts.1 == segment), &*segment) {
                (Some(facts), _) => facts.0,
                (None, "attachments" | "media") => return Err(Error::unsupported("attachments")),
                (None, "operations") => {
                    return Err(Error::unsupported("deletion by partition key"));
                }
                (None, _) => {
                    return Err(Error::not_found(format!("No path has '{segment:.40}' there")));
                }
            };
            match segments.next() {
                Some(name) => address.links.push((feed, name)),
                None => address.feed = Some(feed),
            }
        }
        Ok(address)
    }

    pub fn is_by_rid(&self) -> bool {
        self.links.first().is_some_and(|(feed, name)| {
            *feed == Feed::Resources(Offer) || rid::looks_like_a_database(name)
        })
    }

    /// The feed that it is, or that it is a member of. `None` for the account.
    pub fn subject(&self) -> Option<Feed> {
        self.feed.or(self.links.last().map(|(feed, _)| *feed))
    }

    /// The last name, unless it is a feed.
    pub fn member(&self) -> Option<&str> {
        self.links.last().filter(|_| self.feed.is_none()).map(|(_, name)| name.as_str())
    }

    /// What a signature covers of it.
    pub fn signed_link(&self) -> String {
        match self.links.last() {
            Some((_, rid)) if self.is_by_rid() => rid.to_lowercase(),
            _ => {
                let names = self.links.iter().flat_map(|(feed, name)| [feed.segment(), name]);
                Vec::from_iter(names).join("/")
            }
        }
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_covers_the_names_or_else_the_last_rid() {
        let signed = |path| {
            let address = Address::of_path(path).unwrap();
            (address.subject().map_or("", Feed::segment), address.signed_link())
        };
        assert_eq!(signed("/"), ("", String::new()));
        assert_eq!(signed("/dbs/"), ("dbs", String::new()));
        assert_eq!(signed("/dbs/D/colls/a+b%2520/docs"), ("docs", "dbs/D/colls/a+b%20".into()));
        assert_eq!(signed("/dbs/AQAAAA==/colls/AQAAAAIAAAA=/"), ("colls", "aqaaaaiaaaa=".into()));
        assert_eq!(signed("/offers/AwAAAA=="), ("offers", "awaaaa==".into()));
    }

    #[test]
    fn a_feed_is_found_only_under_its_parent() {
        let status = |path| Address::of_path(path).unwrap_err().status.as_u16();
        let paths = ["/colls", "/dbs/d/docs", "/dbs/%ff", "/dbs/d/colls/c/docs/a/attachments"];
        assert_eq!(paths.map(status), [404, 404, 400, 400]);
    }
}
