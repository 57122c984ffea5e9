/** Collects the declared tables, and checks their key columns and indexes. */
@NullMarked
package io.ringroute.internal.jdbc.tables;

import org.jspecify.annotations.NullMarked;
