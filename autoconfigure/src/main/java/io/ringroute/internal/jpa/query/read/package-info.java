/** Reads from a query's syntax tree which entities it uses and which keys it names. */
@NullMarked
package io.ringroute.internal.jpa.query.read;

import org.jspecify.annotations.NullMarked;
