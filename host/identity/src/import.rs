//! The CSV files that password managers export.

use std::collections::HashMap;

use civetta_core::Result;
use csv::{ReaderBuilder, StringRecord};

use crate::{Login, Secret, Site, Totp, invalid};

/// What Chrome, Bitwarden and 1Password call each column.
const ADDRESS: &[&str] = &["url", "login_uri", "website", "urls"];
const ACCOUNT: &[&str] = &["username", "login_username"];
const PASSWORD: &[&str] = &["password", "login_password"];
const SEED: &[&str] = &["login_totp", "otpauth", "one-time password"];

/// The logins in a file, ready for [`Vault::add_logins`](crate::Vault::add_logins).
#[derive(Debug, Default)]
pub struct Import {
    pub logins: Vec<Login>,
    /// What was left out and why, by row, without any secret.
    pub skipped: Vec<String>,
}

struct Columns {
    address: usize,
    account: usize,
    password: usize,
    seed: Option<usize>,
    archived: Option<usize>,
    count: usize,
}

impl Import {
    pub fn from_csv(text: &str) -> Result<Self> {
        let text = text.trim_start_matches(['\r', '\n']);
        // Spreadsheets may save with another delimiter, and may say so on a line of its own.
        let text = text.split_once('\n').filter(|(first, _)| first.starts_with("sep=")).map_or(text, |(_, rest)| rest);
        let (mut reader, columns) = [b',', b';', b'\t']
            .into_iter()
            .map(|delimiter| ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(text.as_bytes()))
            .find_map(|mut reader| Columns::of(reader.headers().ok()?).map(|columns| (reader, columns)))
            .ok_or_else(|| {
                invalid("the first line does not name columns for the URL, user name and password")
                    .hint("export the file as CSV from Chrome, Bitwarden or 1Password")
            })?;
        if reader.headers().is_ok_and(|header| header[columns.password].starts_with(' ')) {
            return Err(invalid(
                "there are spaces after the separators, which could not be told from a password's own",
            )
            .hint("export the file again, and do not edit it"));
        }
        let mut import = Self::default();
        let mut seen = HashMap::new();
        for (row, record) in (2..).zip(reader.records()) {
            let record = record.map_err(|_| invalid(format!("row {row} is not CSV")))?;
            let mut skip = |why: &str| import.skipped.push(format!("row {row}: {why}"));
            for login in columns.logins(&record, &mut skip) {
                let key = (login.site.to_string(), login.account().to_owned());
                match seen.get(&key) {
                    Some((_, password)) if *password == login.password => {}
                    Some((first, _)) => {
                        skip(&format!("row {first} has another password for this account on {}", login.site));
                        continue;
                    }
                    None => drop(seen.insert(key, (row, login.password.clone()))),
                }
                import.logins.push(login);
            }
        }
        Ok(import)
    }
}

impl Columns {
    fn of(header: &StringRecord) -> Option<Self> {
        let find = |names: &[&str]| header.iter().position(|name| names.contains(&&*name.trim().to_lowercase()));
        let (address, account, password) = (find(ADDRESS)?, find(ACCOUNT)?, find(PASSWORD)?);
        Some(Self { address, account, password, seed: find(SEED), archived: find(&["archived"]), count: header.len() })
    }

    /// One for each site that the row names.
    fn logins(&self, record: &StringRecord, skip: &mut impl FnMut(&str)) -> Vec<Login> {
        let cell = |column: usize| record.get(column).unwrap_or_default();
        let is_blank = |cell: &str| cell.trim().is_empty();
        let faults = [
            (!record.iter().skip(self.count).all(is_blank), "it has more cells than the first line"),
            (self.archived.is_some_and(|column| cell(column).eq_ignore_ascii_case("true")), "it is archived"),
            (is_blank(cell(self.address)), "it names no site"),
        ];
        if let Some((_, why)) = faults.iter().find(|(is_so, _)| *is_so) {
            if !record.iter().all(is_blank) {
                skip(why);
            }
            return Vec::new();
        }
        let mut seed = self.seed.map(cell).filter(|seed| !is_blank(seed)).map(Secret::from);
        if seed.take_if(|seed| Totp::new(seed).is_err()).is_some() {
            skip("its one-time code is not TOTP, so the login is imported without it");
        }
        let login = |address: &str| {
            let login = Login::new(address.parse::<Site>()?, cell(self.account), cell(self.password).into());
            login.check().map(|()| Login { totp_seed: seed.clone(), ..login })
        };
        let logins = addresses(cell(self.address)).into_iter().map(login);
        logins.filter_map(|login| login.inspect_err(|error| skip(&error.message)).ok()).collect()
    }
}

/// Bitwarden joins several addresses with commas, which a URL's path may hold too.
fn addresses(cell: &str) -> Vec<&str> {
    let mut in_path = false;
    let starts_address = |part: &&str| {
        let (scheme, rest) = part.split_once("://").unwrap_or(("", part));
        let starts = !in_path || !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphabetic());
        in_path = !starts || rest.contains(['/', '?', '#']);
        starts
    };
    cell.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty()).filter(starts_address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Vec<String>, Vec<String>) {
        let Import { logins, skipped } = Import::from_csv(text).unwrap();
        let line = |login: &Login| {
            format!("{} {} {} {}", login.site, login.account(), login.password.expose(), login.totp_seed.is_some())
        };
        (logins.iter().map(line).collect(), skipped)
    }

    #[test]
    fn reads_each_managers_export() {
        let chrome = "name,url,username,password,note\r\na,\"https://a.example/x?y=1,b.example\",ann,\" p,\"\"w \",\r\n\
                      app,android://abc@com.app/,ann,pw,\r\nb,https://a.example/y,ann,older,\r\n,,,,\r\n";
        let (logins, skipped) = read(chrome);
        assert_eq!(logins, ["https://a.example ann  p,\"w  false"]);
        assert!(skipped.len() == 2 && skipped[0].starts_with("row 3: ") && skipped[1].contains("row 2 has another"));

        let bitwarden = "folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp\n\
                         ,,login,A,\"two\nlines\",,0,\"a.example,https://b.example/in\",ann@a.example,pw,JBSWY3DPEHPK3PXP\n\
                         ,,note,N,text,,0,,,,\n";
        let (logins, skipped) = read(bitwarden);
        assert_eq!(logins, ["a.example ann@a.example pw true", "https://b.example ann@a.example pw true"]);
        assert_eq!(skipped, ["row 3: it names no site"]);

        let one_password = "Title;Url;Username;Password;OTPAuth;Favorite;Archived;Tags;Notes\n\
                            A;https://a.example;ann;pw;otpauth://totp/a?secret=JBSWY3DPEHPK3PXP;false;false;;\n\
                            B;https://b.example;bob;pw;;false;true;;\n";
        assert_eq!(
            read(one_password),
            (vec!["https://a.example ann pw true".into()], vec!["row 3: it is archived".into()])
        );
    }

    #[test]
    fn a_file_without_a_header_is_refused_without_being_quoted() {
        let error = Import::from_csv("a,https://a.example,ann,hunter2\n").unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
        assert!(
            Import::from_csv("url, username, password\na.example, ann, pw").unwrap_err().message.contains("spaces")
        );
    }
}
