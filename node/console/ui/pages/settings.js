// A tenant's default consistency level, and its other parameters.

import { h } from "../dom.js";
import { words } from "../format.js";
import { badge, grid, section, whenLoaded } from "../widgets.js";

const EVERY_MS = 3000;
const MEANINGS = {
  STRONG: "Sees every write that was acknowledged. Needs a majority.",
  BOUNDED_STALENESS: "Is behind by at most a set number of writes, and a set time.",
  WEAK: "Is behind by at most a set time.",
  SESSION: "Sees its own writes, and never goes back.",
  CONSISTENT_PREFIX: "Any replica answers at once, with the writes up to some point.",
  EVENTUAL: "Any replica answers at once, and catches up in time.",
};

/** @param {import("../main.js").Visit} visit */
export function settings(visit) {
  const tenant = visit.feed("parameters", EVERY_MS);
  /** Chosen, and not yet saved. */
  let draft = null;

  const levels = ({ level, levels, may_steer }) => {
    const chosen = draft ?? level;
    const option = (name) => {
      const onchange = () => {
        draft = name;
        visit.redraw();
      };
      const radio = {
        type: "radio",
        name: "level",
        checked: name === chosen,
        disabled: !may_steer,
      };
      return h(
        "label.level",
        h("input", { ...radio, onchange }),
        h(
          "span",
          h("b", words(name)),
          name === level && badge("good", "In force"),
          h("small", MEANINGS[name]),
        ),
      );
    };
    const maySave = chosen !== level && !visit.isBusy;
    const onclick = async () => {
      if (!maySave) return;
      await visit.command(
        "consistency",
        { level: chosen },
        `Reads now default to ${chosen}.`,
        tenant,
      );
      draft = null;
      visit.redraw();
    };
    const hint = may_steer
      ? "It applies at once to every read that does not choose its own level."
      : ["Changing it needs the right ", h("code", "SUPER"), "."];
    return h(
      "div.card",
      h("div.levels", { role: "radiogroup", "aria-label": "Level" }, levels.map(option)),
      h(
        "div.buttons",
        h("button.primary", { onclick, "aria-disabled": String(!maySave) }, "Save"),
        h("span.hint", hint),
      ),
    );
  };

  return () =>
    whenLoaded(tenant, (data) => [
      section("Default consistency level", null, levels(data)),
      section(
        "Parameters",
        h("span.hint", "Change them with ", h("code", "ALTER SYSTEM SET")),
        grid(data.parameters, [
          { title: "Name", kind: "wide", cell: (it) => h("code", it.name) },
          { title: "Value", cell: value },
          { title: "Meaning", kind: "wide", cell: (it) => it.info },
        ]),
      ),
    ]);
}

function value({ value, default: original }) {
  const show = (text) => text || "Not set";
  if (value.toLowerCase() === original.toLowerCase()) return show(value);
  return [h("b", show(value)), h("small", `Default: ${show(original)}`)];
}
