/**
 * Routes MongoDB below the template, where every kind of query has become a call of the driver with mapped BSON.
 *
 * <ol>
 *   <li>{@code spring} gives Spring Data a database factory whose databases and collections are proxies.
 *   <li>{@code driver.DriverProxy} turns a call on such a proxy into a {@code request.Request}.
 *   <li>{@code driver.Planners} hands the request to a planner in a folder of {@code plan}. The planner adds the tenant
 *       filter, finds the shards, locks the route and returns a {@code Plan}.
 *   <li>{@code driver.BlockingRunner} or {@code driver.ReactiveRunner} carries the plan out.
 * </ol>
 *
 * <p>To support another driver method, start at {@link io.ringroute.internal.mongodb.request.Operation}.
 */
@NullMarked
package io.ringroute.internal.mongodb;

import org.jspecify.annotations.NullMarked;
