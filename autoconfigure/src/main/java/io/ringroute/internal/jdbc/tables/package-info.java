/** Collects the declared tables, and checks their key columns, indexes and generated ids. */
@NullMarked
package io.ringroute.internal.jdbc.tables;

import org.jspecify.annotations.NullMarked;
