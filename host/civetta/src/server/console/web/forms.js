// Forms, from a list of fields or from a JSON Schema.

import { fill, h } from "./dom.js";
import { button, problem, prose } from "./widgets.js";
import { written } from "./words.js";

/** @typedef {(values: Record<string, string>, data: FormData) => unknown} Submit an unticked box has no value */

let lastId = 0;

/** @param {FieldSpec} spec */
export function field({ name, label, type = "text", options, required, hint, placeholder, value = "" }) {
  const id = `field-${++lastId}`;
  const autocomplete = type === "password" ? "new-password" : "off";
  const shared = { id, name, required, placeholder, autocomplete, "aria-describedby": hint && `${id}-hint` };
  const choices = options?.map(([own, words]) => h("option", { value: own, selected: own === value }, words));
  const control = choices
    ? h("select", shared, choices)
    : type === "lines"
      ? h("textarea", { ...shared, rows: 3 }, value)
      : h("input", {
          ...shared,
          type,
          spellcheck: "false",
          step: type === "number" && "any",
          ...(type === "checkbox" ? { checked: !!value } : { value }),
        });
  const parts = [h("label", { for: id }, label), control];
  const isBox = type === "checkbox";
  return h(
    "div",
    isBox ? "field box" : "field",
    isBox ? parts.reverse() : parts,
    hint && h("small", { id: `${id}-hint` }, prose(hint)),
  );
}

/**
 * A failure is shown in the form, and what was typed stays.
 * @param {Child} content
 * @param {string} label of its button
 * @param {Submit} submit
 * @param {Child} [otherButtons]
 */
export function form(content, label, submit, otherButtons) {
  const [trouble, sender] = [h("div", "trouble"), h("button", { class: "button primary" }, label)];
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (sender.ariaBusy) return;
    sender.ariaBusy = "true";
    fill(trouble);
    const data = new FormData(element);
    try {
      await submit(
        Object.fromEntries([...data].map(([name, value]) => [name, String(value).replaceAll("\r\n", "\n")])),
        data,
      );
    } catch (error) {
      fill(trouble, problem(error)).scrollIntoView({ block: "nearest" });
    }
    sender.ariaBusy = null;
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && element.requestSubmit();
  /** @type {HTMLFormElement} */
  const element = h("form", { onsubmit, onkeydown }, content, trouble, h("div", "actions", otherButtons, sender));
  return element;
}

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title });
  element.addEventListener("close", () => element.remove());
  document.body.append(
    fill(
      element,
      h("h2", "", title),
      content(() => element.close()),
    ),
  );
  element.showModal();
}

/**
 * A form in a dialog, which closes once it has succeeded.
 * @param {string} title
 * @param {Child} content
 * @param {string} label
 * @param {Submit} submit
 */
export function ask(title, content, label, submit) {
  dialog(title, (close) => {
    /** @type {Submit} */
    const finish = async (values, data) => {
      await submit(values, data);
      close();
    };
    return form(content, label, finish, button("Cancel", close));
  });
}

/**
 * A button that asks before it destroys something.
 * @param {string} verb
 * @param {string} what
 * @param {string} consequence
 * @param {() => unknown} destroy
 */
export function destroyer(verb, what, consequence, destroy) {
  const confirm = () => ask(`${verb} ${what}?`, h("p", "destroying", consequence), verb, destroy);
  return button(verb, confirm, { look: "danger", name: `${verb} ${what}` });
}

/**
 * The fields for an object's schema, and how to read them. What is left empty is left out.
 * @param {Schema} schema
 */
export function schemaFields(schema) {
  const parts = Object.entries(schema.properties ?? {}).map(([name, own]) => {
    const required = schema.required?.includes(name) ?? false;
    const { read, ...spec } = controlFor(own);
    const hint = [own.description, spec.hint].filter(Boolean).join(" ");
    const placeholder = own.default === undefined ? undefined : written(own.default);
    const label = required ? `${name} *` : name;
    // A required text may be empty, as when a field is cleared.
    const keepsEmpty = required && read === String;
    return {
      name,
      read,
      keepsEmpty,
      element: field({ ...spec, name, label, hint, placeholder, required: required && !keepsEmpty }),
    };
  });
  const read = (/** @type {Record<string, string>} */ values) => {
    const given = parts.filter(({ name, keepsEmpty }) => keepsEmpty || values[name]);
    return Object.fromEntries(
      given.map(({ name, read }) => {
        try {
          return [name, read(values[name])];
        } catch {
          throw new Error(`\`${name}\` is not valid JSON`);
        }
      }),
    );
  };
  return { elements: parts.map(({ element }) => element), read };
}

/**
 * @param {Schema} schema
 * @returns {Partial<FieldSpec> & {read: (text: string) => Json}}
 */
function controlFor(schema) {
  const forms = (schema.oneOf ?? schema.anyOf)?.filter((form) => form.type !== "null");
  if (forms?.length === 1) return controlFor(forms[0]);
  const kinds = (forms ?? [schema]).flatMap((form) => form.type ?? []).filter((kind) => kind !== "null");
  const kind = kinds.length === 1 ? kinds[0] : undefined;
  const constants = forms?.every((form) => form.const !== undefined)
    ? forms.map((form) => form.const ?? null)
    : undefined;
  const choices = (schema.enum ?? constants ?? (kind === "boolean" ? [true, false] : [])).filter(
    (choice) => choice !== null,
  );
  if (choices.length > 0) {
    const options = choices.map(
      (choice) => /** @type {[string, string]} */ ([JSON.stringify(choice), written(choice)]),
    );
    return { options: [["", "—"], ...options], read: JSON.parse };
  }
  if (kind === "integer" || kind === "number") return { type: "number", read: Number };
  if (kind === "array" && schema.items?.type === "string") {
    return { type: "lines", hint: "One a line.", read: (text) => text.split("\n").filter(Boolean) };
  }
  if (kinds.includes("string")) return { read: String };
  return { type: "lines", hint: "As JSON.", read: JSON.parse };
}
