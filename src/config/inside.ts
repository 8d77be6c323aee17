/** Set for all that a tree starts. A `covey mcp` among those would be a second tree, outside the first one's limits. */
export const INSIDE = "COVEY_INSIDE";
