package io.ringroute.internal.unique;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a unique index.
 *
 * @param digest names the claim. Values that the index takes for equal have the same digest, and others rarely do.
 * @param parts as the store can send them back to a server, which alone decides what is equal
 */
public record Value(String digest, List<@Nullable Object> parts) {}
