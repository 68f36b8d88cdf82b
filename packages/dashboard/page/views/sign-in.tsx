import { setToken } from '../data/request.js';
import { answersOf } from '../parts/dialog.js';

export function SignIn({ problem, noneExists }: { problem: string | undefined; noneExists?: boolean }) {
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          setToken(answersOf(event.currentTarget).token ?? '');
        }}
      >
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Drover
        </h1>
        {noneExists && (
          <p class="notice warning">
            <span>
              No token exists yet, and this server lets nobody in without one, since others may be able to reach it. If
              your application signs people in itself, pass <code>authorize</code> to <code>createServer</code> instead.
            </span>
          </p>
        )}
        <p>
          This server wants a token. Make one with <code>drover token create NAME --role viewer</code>, or{' '}
          <code>admin</code> to change things. It is kept until you close this tab.
        </p>
        {problem && (
          <p class="notice bad" role="alert">
            {problem}
          </p>
        )}
        <label>
          Token
          {/* Only what a header can carry. */}
          <input type="password" name="token" required pattern="\s*[!-~]+\s*" ref={focus} />
        </label>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
