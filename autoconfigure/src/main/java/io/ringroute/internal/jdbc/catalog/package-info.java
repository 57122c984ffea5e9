/** What the names in hand-written SQL stand for. The folder {@code live} reads that from the shards. */
@NullMarked
package io.ringroute.internal.jdbc.catalog;

import org.jspecify.annotations.NullMarked;
