use aws_lc_rs::hmac;
use civetta_core::Result;
use data_encoding::BASE32_NOPAD;
use jiff::Timestamp;
use url::Url;
use zeroize::Zeroizing;

use crate::{Secret, invalid};

/// Many sites use shorter keys than RFC 4226 asks for.
const SHORTEST_KEY_BYTES: usize = 5;

/// Makes one-time codes, as in RFC 6238.
pub struct Totp {
    key: Zeroizing<Vec<u8>>,
    algorithm: hmac::Algorithm,
    digits: u32,
    period: u32,
}

impl Totp {
    /// `seed` is base32, grouped or not, or an `otpauth://totp/` address.
    pub fn new(seed: &Secret) -> Result<Self> {
        Self::parse(seed.expose().trim()).ok_or_else(|| {
            invalid("that is not a TOTP seed")
                .hint("give the base32 key that the site shows beside its QR code, or its otpauth://totp/ address")
        })
    }

    /// The seed in a page's text: an `otpauth://` address, or base32 that is in one piece or in groups of four.
    pub fn seed_in(text: &str) -> Option<Secret> {
        const SEED: &str = r"otpauth://totp/\S+|\b(?:[A-Z2-7]{16,}|[a-z2-7]{16,}|[A-Z2-7]{4}(?:[ -][A-Z2-7]{4}){3,}|[a-z2-7]{4}(?:[ -][a-z2-7]{4}){3,})\b";
        let found = regex::Regex::new(SEED).ok()?.find_iter(text).max_by_key(|found| found.len())?.as_str();
        Self::parse(found).map(|_| found.into())
    }

    pub fn code_at(&self, time: Timestamp) -> Secret {
        let step = time.as_second().unsigned_abs() / u64::from(self.period);
        let tag = hmac::sign(&hmac::Key::new(self.algorithm, &self.key), &step.to_be_bytes());
        let tag = tag.as_ref();
        let start = usize::from(tag[tag.len() - 1] & 0xf);
        let number = u32::from_be_bytes(std::array::from_fn(|index| tag[start + index])) & 0x7fff_ffff;
        format!("{:01$}", number % 10u32.pow(self.digits), self.digits as usize).into()
    }

    pub(crate) fn key(&self) -> Secret {
        BASE32_NOPAD.encode(&self.key).into()
    }

    fn parse(seed: &str) -> Option<Self> {
        let (mut key, mut algorithm, mut digits, mut period) =
            (seed.to_uppercase(), hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, 6, 30);
        if seed.starts_with("otpauth://totp/") {
            for (name, value) in Url::parse(seed).ok()?.query_pairs() {
                match (&*name, &*value.to_uppercase()) {
                    ("secret", text) => key = text.to_owned(),
                    ("digits", text) => digits = text.parse().ok().filter(|count| (6..=8).contains(count))?,
                    ("period", text) => period = text.parse().ok().filter(|seconds| *seconds > 0)?,
                    ("algorithm", "SHA256") => algorithm = hmac::HMAC_SHA256,
                    ("algorithm", "SHA512") => algorithm = hmac::HMAC_SHA512,
                    ("algorithm", other) if other != "SHA1" => return None,
                    _ => {}
                }
            }
        }
        key.retain(|c| !c.is_whitespace() && !matches!(c, '-' | '='));
        // Sites draw keys letter by letter, so bits may be left over at the end.
        let whole =
            BASE32_NOPAD.decode(format!("{key}{}", "A".repeat(key.len().wrapping_neg() % 8)).as_bytes()).ok()?;
        let key = Zeroizing::new(whole[..key.len() * 5 / 8].to_vec());
        (key.len() >= SHORTEST_KEY_BYTES).then_some(Self { key, algorithm, digits, period })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_codes_of_rfc_6238() {
        let key = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
        for (seed, time, code) in [
            (key.to_owned(), 59, "287082"),
            ("gezd gnbv gy3t qojq gezd gnbv gy3t qojq".to_owned(), 1_111_111_109, "081804"),
            (format!("otpauth://totp/Shop:ann?secret={key}&digits=8&issuer=Shop"), 59, "94287082"),
            (
                format!("otpauth://totp/a?algorithm=sha256&digits=8&secret={key}GEZDGNBVGY3TQOJQGEZA===="),
                59,
                "46119246",
            ),
        ] {
            let totp = Totp::new(&seed.into()).unwrap();
            assert_eq!(totp.code_at(Timestamp::from_second(time).unwrap()).expose(), code);
        }
        for seed in ["", "123456", "not base32!", "otpauth://totp/a", "otpauth://hotp/a?secret=GEZDGNBVGY3TQOJQ"] {
            assert!(Totp::new(&seed.into()).is_err(), "{seed}");
        }
    }
}
