import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { App } from "./app";
import { type Login, login, messageOf, select, ServerError } from "./client";
import { useWindowEvent } from "./hooks";
import { currentDatabase, forgetStatements } from "./query/history";
import { applyTheme } from "./theme";
import { Problem } from "./widgets";

async function whoIs(as?: Login): Promise<string> {
  const [row] = await select<{ user: string; database: string }>("SELECT currentUser() AS user, currentDatabase() AS database", { as });
  currentDatabase.set(currentDatabase.get() || row!.database);
  return row!.user;
}

function SignIn({ onDone, reason }: { onDone: (user: string) => void; reason: string }): JSX.Element {
  const [error, setError] = useState(reason);
  const submit = async (form: HTMLFormElement): Promise<void> => {
    const values = new FormData(form);
    const given = { user: String(values.get("user")), password: String(values.get("password")) };
    try {
      const user = await whoIs(given);
      login.set(given);
      onDone(user);
    } catch (cause) {
      setError(cause instanceof ServerError && cause.isAboutLogin ? "The user or the password is wrong." : messageOf(cause));
    }
  };
  useEffect(() => document.querySelector<HTMLElement>("[name=password]")?.focus(), []);
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <img src="ui/icon.svg" alt="" />
        <h1>Sign in to Esker</h1>
        <p>{location.host}</p>
        <label>
          User
          <input name="user" defaultValue={login.get()?.user ?? "default"} autocomplete="username" required />
        </label>
        <label>
          Password
          <input name="password" type="password" autocomplete="current-password" />
        </label>
        <Problem text={error} />
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}

function Root(): JSX.Element | null {
  const [state, setState] = useState<{ user: string } | { reason: string }>();
  useEffect(() => {
    whoIs().then(
      (user) => setState({ user }),
      (cause: unknown) => setState({ reason: cause instanceof ServerError && cause.isAboutLogin ? "" : messageOf(cause) }),
    );
  }, []);
  useWindowEvent("refused", () => state && "user" in state && setState({ reason: "The server no longer takes this login." }));
  const signOut = (): void => {
    login.set(null);
    forgetStatements();
    setState({ reason: "" });
  };
  if (!state) return null;
  return "user" in state ? (
    <App user={state.user} onSignOut={signOut} />
  ) : (
    <SignIn reason={state.reason} onDone={(user) => setState({ user })} />
  );
}

applyTheme();
render(<Root />, document.body);
