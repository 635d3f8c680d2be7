//! The attributes of `civetta-sdk`. Each leaves its function as it is and registers it with the SDK's exports.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprLit, FnArg, Ident, ItemFn, Lit, LitStr, Meta, Token, Type, parse_macro_input};

/// Makes a function a tool, described by its doc comment.
///
/// It may take `&Page` and one struct of arguments that derives `Deserialize` and `JsonSchema`, and returns a `Result`
/// of anything that serialises. `#[tool(read_only)]` and `#[tool(repeatable)]` say what calling it twice would do.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let effect = parse_macro_input!(options as Option<Ident>);
    let function = parse_macro_input!(item as ItemFn);
    register(&function, tool_entry(effect, &function))
}

/// Makes `fn(&Page, &ScrapeOptions) -> Result<Option<String>>` a scraper, described by its doc comment.
///
/// `#[scraper("*.example.com/articles/*")]` lists the pages that it takes without being named.
#[proc_macro_attribute]
pub fn scraper(options: TokenStream, item: TokenStream) -> TokenStream {
    let urls = parse_macro_input!(options with Punctuated::<LitStr, Token![,]>::parse_terminated);
    let function = parse_macro_input!(item as ItemFn);
    let ident = &function.sig.ident;
    let entry = naming(&function)
        .map(|naming| quote!(::civetta_sdk::exports::Scraper { #naming, urls: &[#urls], run: #ident }));
    register(&function, entry)
}

fn register(function: &ItemFn, entry: syn::Result<Tokens>) -> TokenStream {
    let registration =
        entry.map_or_else(Error::into_compile_error, |entry| quote!(::civetta_sdk::exports::submit!(#entry);));
    quote!(#function #registration).into()
}

fn tool_entry(effect: Option<Ident>, function: &ItemFn) -> syn::Result<Tokens> {
    let effect = match effect {
        None => quote!(MaySubmit),
        Some(word) if word == "read_only" => quote!(ReadOnly),
        Some(word) if word == "repeatable" => quote!(Repeatable),
        Some(word) => return Err(Error::new(word.span(), "expected `read_only` or `repeatable`")),
    };
    let mut arguments = None;
    let mut passed = Vec::new();
    for input in &function.sig.inputs {
        passed.push(match input {
            FnArg::Typed(input) if matches!(*input.ty, Type::Reference(_)) => quote!(&::civetta_sdk::exports::PAGE),
            FnArg::Typed(input) if arguments.replace(&input.ty).is_none() => quote!(_arguments),
            _ => return Err(Error::new_spanned(input, "a tool takes `&Page` and at most one struct of arguments")),
        });
    }
    let arguments = arguments.map_or(quote!(::civetta_sdk::exports::NoArguments), |given| quote!(#given));
    let (ident, naming) = (&function.sig.ident, naming(function)?);
    Ok(quote!(::civetta_sdk::exports::Tool {
        #naming,
        effect: ::civetta_sdk::exports::Effect::#effect,
        schema: ::civetta_sdk::exports::schema::<#arguments>,
        run: |json| ::civetta_sdk::exports::with_json(json, |_arguments: #arguments| #ident(#(#passed),*)),
    }))
}

/// The `name` and `description` fields.
fn naming(function: &ItemFn) -> syn::Result<Tokens> {
    let lines = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    let description = lines.collect::<Vec<_>>().join(" ");
    if description.is_empty() {
        return Err(Error::new(function.sig.ident.span(), "add a doc comment: models choose by it"));
    }
    let name = function.sig.ident.unraw().to_string();
    Ok(quote!(name: #name, description: #description))
}
