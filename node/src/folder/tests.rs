use cluster_config::ClusterId;
use cluster_config::settings::Sources;

use super::*;

const THREE: (&str, &str) = ("members", "1=a:1,2=b:1,3=c:1");

fn open(dir: &Path, flags: &[(&str, &str)]) -> Result<DataFolder, FolderError> {
    let data_dir = [("data_dir", dir.to_str().unwrap())];
    let flags = flags.iter().chain(&data_dir).map(|&(k, v)| (k.into(), v.into())).collect();
    let sources = Sources { file: None, variables: Some([].into()), flags };
    let folder = DataFolder::inspect(&Settings::load(&sources).unwrap())?;
    folder.claim()?;
    Ok(folder)
}

fn start(dir: &Path, flags: &[(&str, &str)]) -> Result<Identity, FolderError> {
    Ok(open(dir, flags)?.identity.unwrap())
}

#[test]
fn a_folder_remembers_what_the_settings_leave_out() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path().join("deep/er");
    let founded = start(&dir, &[THREE, ("node_id", "2"), ("cluster_name", "c")]).unwrap();
    assert_eq!(founded.peer_address(), "b:1");
    assert_eq!(start(&dir, &[]).unwrap(), founded);
}

#[test]
fn addresses_may_change_but_members_may_not() {
    let dir = tempfile::tempdir().unwrap();
    start(dir.path(), &[THREE, ("node_id", "2")]).unwrap();
    start(dir.path(), &[("members", "1=a:1,2=b:9,3=c:1")]).unwrap();
    let refusal = start(dir.path(), &[("members", "2=b:1")]).unwrap_err().to_string();
    assert_eq!(
        refusal,
        FolderError::OtherMembers { stored: "1, 2, 3".into(), given: "2".into() }.to_string()
    );
    assert_eq!(start(dir.path(), &[]).unwrap().peer_address(), "b:9");
}

#[test]
fn a_founder_must_say_which_member_it_is() {
    let dir = tempfile::tempdir().unwrap();
    for flags in [&[THREE][..], &[THREE, ("node_id", "4")]] {
        assert!(matches!(start(dir.path(), flags), Err(FolderError::NotAMember(_))));
    }
}

#[test]
fn a_crash_while_founding_leaves_a_usable_folder() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(LOCK_FILE), "").unwrap();
    fs::write(files::draft_of(&dir.path().join(IDENTITY_FILE)), "format_ver").unwrap();
    fs::create_dir(dir.path().join("lost+found")).unwrap();
    assert_eq!(start(dir.path(), &[]).unwrap().node_id, NodeId(1));
}

#[test]
fn a_node_listens_and_advertises_as_it_is_told() {
    let addresses = |flags: &[(&str, &str)]| {
        let PeerAddresses { listen, advertised } =
            open(tempfile::tempdir().unwrap().path(), flags)?.peer;
        Ok::<_, FolderError>(format!("{listen} {advertised}"))
    };
    let (wildcard, second) = (("peer_address", "0.0.0.0:1"), ("node_id", "2"));
    assert_eq!(addresses(&[]).unwrap(), "127.0.0.1:2884 127.0.0.1:2884");
    assert_eq!(addresses(&[THREE, second]).unwrap(), "b:1 b:1");
    assert_eq!(addresses(&[THREE, second, wildcard]).unwrap(), "0.0.0.0:1 b:1");
    assert_eq!(
        addresses(&[THREE, second, ("peer_address", "moved:1")]).unwrap(),
        "moved:1 moved:1"
    );
    assert_eq!(addresses(&[wildcard, ("advertise_address", "nat:9")]).unwrap(), "0.0.0.0:1 nat:9");
    assert!(matches!(addresses(&[wildcard]), Err(FolderError::Unreachable(_))));
    assert!(matches!(addresses(&[("join", "127.0.0.1:2884")]), Err(FolderError::JoinsItself)));
}

#[test]
fn a_newcomer_keeps_its_token_until_it_is_welcomed_and_then_its_place() {
    let dir = tempfile::tempdir().unwrap();
    let flags = [("join", "a:1"), ("peer_address", "d:1"), ("zone", "z")];
    let (first, mut second) =
        (open(dir.path(), &flags).unwrap(), open(dir.path(), &flags).unwrap());
    assert_eq!(first.identity, None);
    assert_eq!(first.join_token().unwrap(), second.join_token().unwrap());

    let members = [(NodeId(1), "a:1".to_owned()), (NodeId(4), "d:1".to_owned())].into();
    let (cluster_name, cluster_id) = ("c".to_owned(), ClusterId(7));
    let joined = second.settle(Welcome { cluster_name, cluster_id, node: NodeId(4), members });
    let joined = joined.unwrap();
    assert_eq!((joined.joined, joined.zone.as_deref()), (Some(cluster_id), Some("z")));
    assert_eq!(start(dir.path(), &flags).unwrap(), joined);
    assert_eq!(start(dir.path(), &[]).unwrap(), joined);
}

#[test]
fn only_a_removal_or_a_new_folders_expulsion_is_final() {
    let expel = |dir: &Path, is_removal| {
        open(dir, &[]).unwrap().note(&Expulsion { reason: "go".to_owned(), is_removal }).unwrap();
        start(dir, &[]).is_err()
    };
    let (new, old) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    start(old.path(), &[]).unwrap();
    assert!(expel(new.path(), false) && !was_removed(new.path()));
    assert!(!expel(old.path(), false));
    assert!(expel(old.path(), true) && was_removed(old.path()));
}
