package io.ringroute.internal.mongodb.request;

import com.mongodb.client.model.Collation;
import com.mongodb.client.model.DeleteManyModel;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.DeleteOptions;
import com.mongodb.client.model.FindOneAndDeleteOptions;
import com.mongodb.client.model.FindOneAndReplaceOptions;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateManyModel;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.WriteModel;
import io.ringroute.internal.mongodb.proxy.Invocation;
import java.util.List;
import java.util.Objects;
import org.bson.BsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** An update, replacement or delete in one shape, whichever driver method or bulk model it came as. */
public record Change(
        Invocation call,
        boolean upsert,
        @Nullable Bson sort,
        @Nullable Collation collation,
        @Nullable Bson let) {

    public static Change of(Invocation call) {
        Object options = call.argument(call.arguments().size() - 1);
        if (options instanceof UpdateOptions given) {
            return new Change(call, given.isUpsert(), given.getSort(), given.getCollation(), given.getLet());
        } else if (options instanceof ReplaceOptions given) {
            return new Change(call, given.isUpsert(), given.getSort(), given.getCollation(), given.getLet());
        } else if (options instanceof FindOneAndUpdateOptions given) {
            return new Change(call, given.isUpsert(), given.getSort(), given.getCollation(), given.getLet());
        } else if (options instanceof FindOneAndReplaceOptions given) {
            return new Change(call, given.isUpsert(), given.getSort(), given.getCollation(), given.getLet());
        } else if (options instanceof FindOneAndDeleteOptions given) {
            return new Change(call, false, given.getSort(), given.getCollation(), given.getLet());
        } else if (options instanceof DeleteOptions given) {
            return new Change(call, false, null, given.getCollation(), given.getLet());
        }
        return new Change(call, false, null, null, null);
    }

    /** Reads an item of a bulk write, given the variables of the whole bulk write. */
    public static Change of(WriteModel<?> model, @Nullable Bson let) {
        Invocation call;
        if (model instanceof UpdateOneModel<?> one) {
            call = Invocation.of(
                    "updateOne",
                    one.getFilter(),
                    one.getUpdate() != null ? one.getUpdate() : one.getUpdatePipeline(),
                    one.getOptions());
        } else if (model instanceof UpdateManyModel<?> many) {
            call = Invocation.of(
                    "updateMany",
                    many.getFilter(),
                    many.getUpdate() != null ? many.getUpdate() : many.getUpdatePipeline(),
                    many.getOptions());
        } else if (model instanceof ReplaceOneModel<?> replace) {
            call = Invocation.of(
                    "replaceOne", replace.getFilter(), replace.getReplacement(), replace.getReplaceOptions());
        } else if (model instanceof DeleteOneModel<?> one) {
            call = Invocation.of("deleteOne", one.getFilter(), one.getOptions());
        } else if (model instanceof DeleteManyModel<?> many) {
            call = Invocation.of("deleteMany", many.getFilter(), many.getOptions());
        } else {
            throw new IllegalArgumentException("A bulk write may not hold "
                    + (model == null ? "null" : model.getClass().getName()));
        }
        Change change = of(call);
        return new Change(call, change.upsert, change.sort, change.collation, let);
    }

    /** The reverse of {@link #of(WriteModel, Bson)}, with another filter. */
    @SuppressWarnings("unchecked") // The list came from a model of the same kind.
    public WriteModel<Object> toModel(BsonDocument filter) {
        Object options = Objects.requireNonNull(call.argument(call.arguments().size() - 1));
        return switch (call.name()) {
            case "deleteOne" -> new DeleteOneModel<>(filter, (DeleteOptions) options);
            case "deleteMany" -> new DeleteManyModel<>(filter, (DeleteOptions) options);
            case "replaceOne" -> new ReplaceOneModel<>(filter, payload(), (ReplaceOptions) options);
            case "updateOne" ->
                payload() instanceof Bson update
                        ? new UpdateOneModel<>(filter, update, (UpdateOptions) options)
                        : new UpdateOneModel<>(filter, (List<Bson>) payload(), (UpdateOptions) options);
            default ->
                payload() instanceof Bson update
                        ? new UpdateManyModel<>(filter, update, (UpdateOptions) options)
                        : new UpdateManyModel<>(filter, (List<Bson>) payload(), (UpdateOptions) options);
        };
    }

    public Object filter() {
        return Objects.requireNonNull(call.argument(0), "filter");
    }

    /** The update or the replacement. */
    public Object payload() {
        return Objects.requireNonNull(call.argument(1), "update");
    }

    public boolean isMany() {
        return call.name().endsWith("Many");
    }

    public boolean isDelete() {
        return call.name().startsWith("delete") || call.name().endsWith("Delete");
    }

    public boolean isReplacement() {
        return call.name().equals("replaceOne") || call.name().endsWith("Replace");
    }

    public boolean returnsDocument() {
        return call.name().startsWith("findOneAnd");
    }
}
