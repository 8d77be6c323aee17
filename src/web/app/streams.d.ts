/**
 * The page takes the commands' types from the session's source, which calls Node's `ReadableStream.from`. The DOM's
 * types lack that method, and their constructor has no interface of its own to add it to.
 */
interface NewableFunction {
  from<Item>(this: typeof ReadableStream, items: Iterable<Item> | AsyncIterable<Item>): ReadableStream<Item>;
}
