import { setToken } from '../data/request.js';
import { answersOf } from '../parts/dialog.js';
import { Problem } from '../parts/layout.js';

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
        {problem && <Problem>{problem}</Problem>}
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

/** For a refusal that no token would mend: the application around the dashboard decides who may use it. */
export function Refused({ reason }: { reason: string }) {
  return (
    <main class="sign-in">
      <div class="card">
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Drover
        </h1>
        <Problem>{reason}</Problem>
        <p>Sign in to the application that serves this page, or ask whoever runs it for access.</p>
        <button class="primary" onClick={() => location.reload()}>
          Try again
        </button>
      </div>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
