//! Sealed records, and the keys that open them.

use civetta::{ErrorCode, Home, SiteState};
use civetta_identity::{Identity, KeyOptions, Login, Secret};
use civetta_test_support::Workspace;
use serde_json::json;

use super::store;
use crate::workspace;

const PASSWORD: &str = "Tr0ub4dor&3-horse";

/// Each key is one letter, repeated.
fn open(workspace: &Workspace, key: &str, old_key: Option<&str>) -> Identity {
    let secret = |letter: &str| Secret::from(letter.repeat(32).as_str());
    let keys = KeyOptions { key: Some(secret(key)), old_key: old_key.map(secret), use_key_store: false };
    Identity::with_keys(&Home::new(workspace.home()), &store(workspace), keys)
}

async fn add_login(identity: &Identity) -> String {
    let vault = identity.create_vault("work").await.unwrap();
    vault.set_login(Login::new("shop.example".parse().unwrap(), "ann", PASSWORD.into())).await.unwrap();
    vault.entry().id.clone()
}

async fn password(identity: &Identity) -> civetta::Result<String> {
    let login = identity.vault("work").await?.reveal_login(&"https://shop.example".parse().unwrap(), None).await?;
    Ok(login.password.expose().to_owned())
}

fn state(cookies: &[(&str, &str)]) -> SiteState {
    let cookies = cookies.iter().map(|(name, value)| json!({"name": name, "value": value, "domain": "shop.example"}));
    SiteState { cookies: serde_json::from_value(cookies.collect()).unwrap(), ..SiteState::default() }
}

#[tokio::test]
async fn a_rotation_seals_every_record_anew_and_needs_the_old_key() {
    let workspace = workspace();
    add_login(&open(&workspace, "a", None)).await;
    assert!(open(&workspace, "b", None).rotate_key().await.is_err());
    open(&workspace, "b", Some("a")).rotate_key().await.unwrap();
    assert_eq!(password(&open(&workspace, "b", None)).await.unwrap(), PASSWORD);
    assert_eq!(password(&open(&workspace, "a", None)).await.unwrap_err().code, ErrorCode::MissingKey);
}

#[tokio::test]
async fn the_data_key_outlasts_a_rotation_but_is_no_obstacle_once_its_key_is_lost() {
    let workspace = workspace();
    let sealed = open(&workspace, "a", None).cipher().await.unwrap().seal("job", b"text").unwrap();
    open(&workspace, "b", Some("a")).rotate_key().await.unwrap();
    let cipher = open(&workspace, "b", None).cipher().await.unwrap();
    assert_eq!(*cipher.open("job", &sealed).unwrap(), b"text");
    assert!(cipher.open("another job", &sealed).is_err());
    open(&workspace, "c", None).rotate_key().await.unwrap();
    assert_ne!(open(&workspace, "c", None).cipher().await.unwrap().fingerprint(), cipher.fingerprint());
}

#[tokio::test]
async fn owners_see_only_their_own_even_in_a_doctored_database() {
    let workspace = workspace();
    let identity = open(&workspace, "a", None);
    let (id, other) = (add_login(&identity).await, identity.of("other"));
    assert!(other.vaults().await.unwrap().is_empty() && other.vault(&id).await.is_err());
    let doctoring = sqlx::query("UPDATE identity_records SET owner = 'other'");
    doctoring.execute(store(&workspace).pool().await.unwrap()).await.unwrap();
    assert!(password(&other).await.unwrap_err().message.contains("tampered"));
}

#[tokio::test]
async fn a_profile_is_encrypted_and_one_in_a_newer_format_is_refused() {
    let workspace = workspace();
    let (store, profile) = (store(&workspace), open(&workspace, "a", None).create_profile("work").await.unwrap());
    profile.update(|stored| stored.merge(&state(&[("sid", "logged-in")]))).await.unwrap();
    let pool = store.pool().await.unwrap();
    let reading = sqlx::query_scalar("SELECT sealed FROM identity_records WHERE name = 'work'");
    let mut sealed: Vec<u8> = reading.fetch_one(pool).await.unwrap();
    assert!(!String::from_utf8_lossy(&sealed).contains("logged-in"));
    assert!(profile.state().await.unwrap() == state(&[("sid", "logged-in")]));

    sealed[0] += 1;
    let doctoring = sqlx::query("UPDATE identity_records SET sealed = $1 WHERE name = 'work'");
    doctoring.bind(sealed).execute(pool).await.unwrap();
    assert!(profile.state().await.err().unwrap().message.contains("its format is unknown"));
}

#[tokio::test]
async fn a_record_is_renamed_and_deleted() {
    let workspace = workspace();
    let identity = open(&workspace, "a", None);
    let mut profile = identity.create_profile("old").await.unwrap();
    profile.rename("new").await.unwrap();
    assert!(identity.profile("old").await.is_err());
    identity.profile("new").await.unwrap().delete().await.unwrap();
    assert!(identity.profiles().await.unwrap().is_empty());
    assert_eq!(profile.rename("newer").await.unwrap_err().code, ErrorCode::NotFound);
}

#[tokio::test]
async fn sessions_that_share_a_profile_keep_each_others_changes() {
    let workspace = workspace();
    let profile = open(&workspace, "a", None).create_profile("").await.unwrap();
    let start = state(&[("kept", "1"), ("logout", "1"), ("renewed", "1")]);
    profile.update(|stored| stored.merge(&start)).await.unwrap();
    for end in [
        state(&[("kept", "1"), ("renewed", "2")]),
        state(&[("kept", "1"), ("logout", "1"), ("new", "1"), ("renewed", "1")]),
    ] {
        profile.update(|stored| stored.apply_changes(&start, &end)).await.unwrap();
    }
    assert!(profile.state().await.unwrap() == state(&[("kept", "1"), ("new", "1"), ("renewed", "2")]));
}
