// Replies that several features give.
import type { Services } from "../call/services.ts";
import type { Input } from "./route.ts";

/** The service's address, for the links that it gives out. */
export const originOf = ({ settings }: Services, { request }: Pick<Input, "request">): string =>
  settings.publicUrl ?? new URL(request.url).origin;

export const noContent = (): Response => new Response(null, { status: 204 });

/** For a reply that holds a secret. */
export const uncached = (body: object, headers?: Record<string, string>): Response =>
  Response.json(body, { headers: { "cache-control": "no-store", ...headers } });

/** Asks for nothing until the reply is being sent, which is after its audit event is durable. */
export const streamedBody = (chunks: AsyncGenerator<Uint8Array, void>): ReadableStream<Uint8Array> =>
  new ReadableStream(
    {
      async pull(stream) {
        const { done, value } = await chunks.next();
        return done ? stream.close() : stream.enqueue(value);
      },
      cancel: async () => void (await chunks.return()),
    },
    { highWaterMark: 0 },
  );
