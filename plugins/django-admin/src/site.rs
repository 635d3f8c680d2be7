//! The admin's addresses, and its ways of saying that something worked or did not.

use civetta_sdk::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub struct Admin<'a> {
    page: &'a Page,
    /// Ends with a slash.
    root: String,
}

impl<'a> Admin<'a> {
    /// The configured admin, else the one that is open.
    pub fn find(page: &'a Page) -> Result<Self> {
        let mut root = config::get("url")?;
        if root.is_empty() {
            let home = page.locate("#site-name a").first()?;
            let home = home.ok_or_else(|| {
                Error::not_found("no Django admin is open; go to it first, or set this plugin's `url`")
            })?;
            root = format!("{}{}", home.origin, home.attribute("href").unwrap_or_default());
        }
        Ok(Self { page, root: format!("{}/", root.trim_end_matches('/')) })
    }

    /// Logs in at the configured admin and nowhere else, since any page can look like one.
    pub fn log_in(page: &'a Page) -> Result<Self> {
        let own = origin(&config::get("url")?).ok_or_else(|| {
            Error::new("logging in needs this plugin's `url` setting, such as https://example.com/admin/")
        })?;
        let check = |address: &str| match origin(address) {
            Some(found) if found == own => Ok(()),
            found => Err(Error::new(format!("{own} led to {}, so nothing was typed", found.unwrap_or_default()))),
        };
        let admin = Self::find(page)?;
        page.goto(&admin.root)?;
        check(&page.url()?)?;
        if admin.wants_login()? {
            for name in ["username", "password"] {
                let field = page.locate(&format!("#id_{name}")).first()?;
                let field = field.ok_or_else(|| Error::not_found(format!("the login form has no {name} field")))?;
                // It may be in another site's frame.
                check(&field.origin)?;
                field.fill(&secrets::get(name)?)?;
            }
            page.locate("#login-form [type=submit]").click()?;
        }
        Ok(admin)
    }

    pub fn wants_login(&self) -> Result<bool> {
        Ok(self.page.locate("#login-form").first()?.is_some())
    }

    pub fn open(&self, path: &str) -> Result<()> {
        self.page.goto(&format!("{}{path}", self.root))?;
        if self.wants_login()? {
            return Err(Error::new("not logged in; call `log_in` first"));
        }
        if self.page.locate("#site-name").first()?.is_none() {
            let heading = self.page.locate("h1").texts()?.join(" ");
            return Err(Error::not_found(format!(
                "the admin has no such model, or this account may not do that: {heading}"
            )));
        }
        Ok(())
    }

    pub fn open_record(&self, model: &str, id: &str, view: &str) -> Result<()> {
        // The admin quotes a key as `_XX`, so that none can be taken for a part of the path.
        let quoted: String = id
            .chars()
            .map(|c| if "\":/_#?;@&=+$,[]<>%\\".contains(c) { format!("_{:02X}", u32::from(c)) } else { c.into() })
            .collect();
        self.open(&format!("{}{}/{view}/", model_path(model)?, encoded(&quoted)))?;
        // For a key that it does not know, the admin goes to its front page.
        if !self.page.url()?.ends_with(&format!("/{view}/")) {
            return Err(Error::not_found(self.page.locate(".messagelist li").texts()?.join(" ")));
        }
        Ok(())
    }

    /// The admin's own word that a change was made.
    pub fn confirmation(&self) -> Result<String> {
        let message = self.page.locate(".messagelist .success").first()?;
        message.map(|message| message.text).ok_or_else(|| Error::new("the admin did not confirm the change"))
    }
}

/// The scheme, host and port, as a browser writes them.
fn origin(address: &str) -> Option<String> {
    let address = address.trim().to_lowercase();
    let (scheme, rest) = address.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?;
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    Some(format!("{scheme}://{}", host.strip_suffix(default_port).unwrap_or(host)))
}

/// `auth.user` is at `auth/user/`.
pub fn model_path(model: &str) -> Result<String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match model.split_once('.') {
        Some((app, name)) if is_name(app) && is_name(name) => Ok(format!("{app}/{}/", name.to_lowercase())),
        _ => Err(Error::invalid(format!("`{model}` is not a model; write it as app.model, as `list_models` does"))),
    }
}

/// The key in the address of a record's form.
pub fn id_in(address: &str) -> Option<String> {
    let quoted = address.split('?').next()?.strip_suffix("/change/")?.rsplit('/').next()?;
    let once = percent_decode_str(quoted).decode_utf8_lossy().replace('_', "%");
    Some(percent_decode_str(&once).decode_utf8_lossy().into_owned())
}

pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// From the class that the admin gives a field's cell or row.
pub fn field_name(element: &Element) -> Option<&str> {
    element.attribute("class")?.split_whitespace().find_map(|class| class.strip_prefix("field-"))
}

/// The admin draws a boolean as an icon.
pub fn icon_value(icon: &Element) -> Value {
    match icon.attribute("alt") {
        Some("True") => true.into(),
        Some("False") => false.into(),
        Some("None") => Value::Null,
        other => other.into(),
    }
}
