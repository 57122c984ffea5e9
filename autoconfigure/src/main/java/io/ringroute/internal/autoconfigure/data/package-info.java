/** Finds the object mappers' entity classes, and checks Hibernate's version. */
@NullMarked
package io.ringroute.internal.autoconfigure.data;

import org.jspecify.annotations.NullMarked;
