// An organization ID is an arbitrary string, but the browser and the router normalize percent-encoding and dot
// segments in a path. IDs are therefore percent-encoded with "~" as the escape character.

/** Returns the path of an organization's pages in the operator view. */
export function getOrganizationPath(id: string): string {
  const escaped = encodeURIComponent(id).replaceAll("~", "%7E").replaceAll(".", "%2E");
  return `/organizations/${escaped.replaceAll("%", "~")}`;
}

export function decodeOrganizationId(segment: string): string {
  try {
    return decodeURIComponent(segment.replaceAll("~", "%"));
  } catch {
    return segment;
  }
}
