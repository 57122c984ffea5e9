/** A shard's tables and rows as the mover sees them, and the connection through which it reads and writes them. */
@NullMarked
package io.ringroute.internal.jdbc.move.table;

import org.jspecify.annotations.NullMarked;
