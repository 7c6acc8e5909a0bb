// The login form.

import { call } from "./api.js";
import { h, update } from "./dom.js";
import { notice } from "./widgets.js";

/**
 * Resolves with the account, at once if the browser has a session.
 * @param {Element} root
 * @param {string} reason Why the last session ended, unless the user ended it.
 */
export async function logIn(root, reason) {
  const session = await call("session").catch(() => ({}));
  if (session.account) return session.account;

  const problem = h("div.problem", reason ? notice("warn", `${reason}.`, "Log in again.") : null);
  const name = h("input", {
    name: "username",
    placeholder: "user@tenant",
    value: session.is_local ? "root@test" : null,
    autocomplete: "username",
    autocapitalize: "none",
    spellcheck: "false",
    required: true,
  });
  const password = h("input", { type: "password", autocomplete: "current-password" });
  const form = h(
    "form.card",
    h("h1.brand", h("img", { src: "icon.svg", alt: "" }), "Ebb"),
    problem,
    h("label", "Account", name),
    h("label", "Password", password),
    h("button.primary", "Log in"),
    h("p.hint", hint(session.is_local)),
  );
  document.title = "Log in · Ebb";
  document.getElementById("toast").replaceChildren();
  root.replaceChildren(h("main.login", { id: "login" }, form));
  name.focus();

  return new Promise((resolve) => {
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      try {
        await call("login", { body: { account: name.value.trim(), password: password.value } });
        const { account } = await call("session");
        if (!account) throw new Error("The browser did not keep the session's cookie");
        resolve(account);
      } catch (error) {
        update(problem, [notice("bad", `${error.message}.`)]);
        password.select();
      }
    });
  });
}

function hint(isLocal) {
  if (!isLocal) return "Use an account of SQL. From another machine it needs a password.";
  const [test, sys] = ["root@test", "root@sys"].map((account) => h("code", account));
  return [
    "In a new cluster, ",
    test,
    " has no password. Nor has ",
    sys,
    ", which sees all tenants.",
  ];
}
