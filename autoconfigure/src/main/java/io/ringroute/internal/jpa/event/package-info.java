/** Routes the EntityManager's loads and writes, in Hibernate's event listeners. */
@NullMarked
package io.ringroute.internal.jpa.event;

import org.jspecify.annotations.NullMarked;
