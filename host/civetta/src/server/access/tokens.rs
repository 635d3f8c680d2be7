//! Tokens for URLs that are opened without a header. Each is signed, and is good for one purpose on one session, for
//! a short time, while the key that asked for it lasts.

use civetta_core::Result;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use super::{Caller, Keys};

pub const TOKEN_LIFE: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// Watch the page.
    View,
    /// Read the steps of the session and of its agents.
    Logs,
    Replay,
    Cdp,
    /// Fetch a function's file. The function stands in the session's place.
    Source,
}

/// The signing key.
pub struct Tokens([u8; 32]);

#[derive(Serialize, Deserialize)]
struct Claims {
    session: String,
    purpose: Purpose,
    owner: String,
    key: Option<String>,
    only_watches: bool,
    exp: i64,
}

impl Tokens {
    pub fn new(key: [u8; 32]) -> Self {
        Self(key)
    }

    pub fn issue(&self, caller: &Caller, session_id: &str, purpose: Purpose) -> String {
        self.sign(caller, session_id, purpose, Timestamp::now() + TOKEN_LIFE)
    }

    /// The caller that a token stands for, if it is good.
    pub async fn redeem(&self, token: &str, purpose: Purpose, keys: &Keys) -> Result<Option<Caller>> {
        let Some(Claims { session, owner, key, only_watches, .. }) = self.verify(token, purpose) else {
            return Ok(None);
        };
        Ok(Caller::again(owner, key, keys).await?.map(|issuer| Caller {
            only_session: Some(session),
            only_watches,
            ..issuer
        }))
    }

    fn sign(&self, caller: &Caller, session_id: &str, purpose: Purpose, expiry: Timestamp) -> String {
        let Caller { owner, key_id: key, only_watches, .. } = caller.clone();
        let claims =
            Claims { session: session_id.to_owned(), purpose, owner, key, only_watches, exp: expiry.as_second() };
        jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(&self.0)).expect("HMAC cannot fail")
    }

    fn verify(&self, token: &str, purpose: Purpose) -> Option<Claims> {
        let mut validation = Validation::default();
        validation.leeway = 0;
        let claims =
            jsonwebtoken::decode::<Claims>(token, &DecodingKey::from_secret(&self.0), &validation).ok()?.claims;
        (claims.purpose == purpose).then_some(claims)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_has_one_purpose_one_signer_and_an_end() {
        let (tokens, caller) = (Tokens::new([1; 32]), Caller::admin());
        let token = tokens.issue(&caller, "s", Purpose::View);
        assert_eq!(tokens.verify(&token, Purpose::View).unwrap().session, "s");
        assert!(tokens.verify(&token, Purpose::Cdp).is_none());
        assert!(Tokens::new([2; 32]).verify(&token, Purpose::View).is_none());
        let old = tokens.sign(&caller, "s", Purpose::View, Timestamp::now() - SignedDuration::from_secs(2));
        assert!(tokens.verify(&old, Purpose::View).is_none());
    }
}
