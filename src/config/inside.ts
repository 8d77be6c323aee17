/** Set for every process that a session starts, so that a `covey mcp` among them can't escape its limits. */
export const INSIDE = "COVEY_INSIDE";
