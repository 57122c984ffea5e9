/** Reads and checks Hibernate's mapping: each entity's table, key columns and parents. */
@NullMarked
package io.ringroute.internal.jpa.mapping;

import org.jspecify.annotations.NullMarked;
