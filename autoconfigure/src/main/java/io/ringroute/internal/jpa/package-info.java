/** Routes Hibernate: knows each entity's table and key, and sends the EntityManager's operations and the schema tool to their shards. */
@NullMarked
package io.ringroute.internal.jpa;

import org.jspecify.annotations.NullMarked;
