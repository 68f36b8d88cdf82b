/** For a refusal that no token would mend: the application around the dashboard decides who may use it. */
export function Refused({ reason }: { reason: string }) {
  return (
    <main class="sign-in">
      <div class="card">
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Drover
        </h1>
        <p class="notice bad" role="alert">
          {reason}
        </p>
        <p>Sign in to the application that serves this page, or ask whoever runs it for access.</p>
        <button class="primary" onClick={() => location.reload()}>
          Try again
        </button>
      </div>
    </main>
  );
}
