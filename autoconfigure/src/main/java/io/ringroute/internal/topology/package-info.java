/** Keeps the stored topology: agrees on it at the start, follows its changes, and knows which shards may take traffic. */
@NullMarked
package io.ringroute.internal.topology;

import org.jspecify.annotations.NullMarked;
