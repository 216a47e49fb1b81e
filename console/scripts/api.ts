/** Executes a GraphQL operation with key as the bearer token. Throws the first error in the response. */
export async function callApi<D>(url: string, key: string, query: string, variables: object = {}): Promise<D> {
  const response = await fetch(new URL("/graphql", url), {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${key}` },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = (await response.json()) as { data: D; errors?: { message: string }[] };
  if (errors) throw new Error(errors[0]?.message);
  return data;
}

/** Creates a single-use console link from a `ConsoleLinkInput`, and returns its URL. */
export async function createConsoleLink(url: string, operatorKey: string, input: object): Promise<string> {
  const mutation = "mutation($input: ConsoleLinkInput!) { createConsoleLink(input: $input) { url } }";
  const data = await callApi<{ createConsoleLink: { url: string } }>(url, operatorKey, mutation, { input });
  return data.createConsoleLink.url;
}
