// Sets up the globals that a script sees, and returns the steps by which the server drives it.
(settingText, isLate) => {
  const WRITTEN_CHARS_MAX = 2 << 20;
  const CALLS_MAX = 5000;
  const LOG_CHARS_MAX = 4096;

  const { parse, stringify } = JSON;
  const setting = parse(settingText);
  const errands = [];
  let answered = 0;
  let writtenChars = 0;
  let log = "";
  let aborted;

  // Its body is the value named "Body".
  const message = (body) => {
    const values = new Map([["Body", body]]);
    const getValue = (name) => values.get(name);
    const setValue = (name, value) => {
      values.set(name, value);
    };
    const appendValue = (name, value) => setValue(name, `${getValue(name) ?? ""}${value}`);
    return {
      getValue,
      setValue,
      appendValue,
      getBody: () => getValue("Body"),
      setBody: (value) => setValue("Body", value),
      appendBody: (value) => appendValue("Body", value),
    };
  };
  const request = { ...message(setting.request), getOperationType: () => setting.operationType };
  const response = message(setting.response);

  // Makes a call that takes a link, perhaps a body, and then options and a callback if it likes.
  const call =
    (task, takesBody) =>
    (link, ...rest) => {
      if (isLate() || writtenChars >= WRITTEN_CHARS_MAX || errands.length >= CALLS_MAX) {
        return false;
      }
      const body = takesBody ? rest.shift() : undefined;
      const [options, callback] = typeof rest[0] === "function" ? [{}, rest[0]] : rest;
      const text = stringify({ task, link, body, options });
      writtenChars += task.endsWith("Document") && takesBody ? text.length : 0;
      errands.push({ text, callback });
      return true;
    };
  const collection = { getSelfLink: () => setting.selfLink, getAltLink: () => setting.altLink };
  for (const task of ["createDocument", "upsertDocument", "replaceDocument", "queryDocuments"]) {
    collection[task] = call(task, true);
  }
  for (const task of ["readDocument", "deleteDocument", "readDocuments"]) {
    collection[task] = call(task, false);
  }

  const context = {
    getCollection: () => collection,
    getRequest: () => request,
    getResponse: () => {
      if (!setting.mayRespond) {
        throw new Error("A pre-trigger has no response");
      }
      return response;
    },
    abort: (error) => {
      aborted = { error };
      throw error;
    },
  };
  const spell = (value) => (typeof value === "object" ? stringify(value) : String(value));
  const print = (format, ...values) => {
    const fill = (mark) => (values.length > 0 ? spell(values.shift()) : mark);
    const line = [spell(format).replace(/%[sdj]/g, fill), ...values.map(spell)].join(" ");
    log = (log + line).slice(0, LOG_CHARS_MAX).toWellFormed();
  };
  Object.assign(globalThis, {
    getContext: () => context,
    __: { ...collection, request, response: setting.mayRespond ? response : undefined },
    console: { log: print },
    ErrorCodes: {
      BadRequest: 400,
      Forbidden: 403,
      NotFound: 404,
      Conflict: 409,
      PreconditionFailed: 412,
      RequestEntityTooLarge: 413,
      RetryWith: 449,
      InternalServerError: 500,
    },
  });

  const takeCallback = () => {
    const { callback } = errands[answered];
    errands[answered++] = undefined;
    return callback;
  };
  return {
    start: (main) => {
      main(...(setting.operationType === undefined ? setting.request : []));
    },
    next: () => {
      if (aborted) {
        throw aborted.error;
      }
      return errands[answered]?.text;
    },
    answer: (result, continuation) => {
      takeCallback()?.(undefined, result === undefined ? result : parse(result), { continuation });
    },
    refuse: (number, text) => {
      const error = Object.assign(new Error(text), { number, body: text });
      const callback = takeCallback();
      if (!callback) {
        throw error;
      }
      callback(error, undefined, {});
    },
    end: () => {
      const isTrigger = setting.operationType !== undefined;
      const bodies = isTrigger ? { request: request.getBody() } : { response: response.getBody() };
      return stringify({ ...bodies, log });
    },
  };
};
