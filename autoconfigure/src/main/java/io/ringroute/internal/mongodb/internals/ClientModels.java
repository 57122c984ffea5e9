package io.ringroute.internal.mongodb.internals;

import com.mongodb.MongoNamespace;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.DeleteManyModel;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.DeleteOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateManyModel;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.WriteModel;
import com.mongodb.client.model.bulk.ClientBulkWriteOptions;
import com.mongodb.client.model.bulk.ClientBulkWriteResult;
import com.mongodb.client.model.bulk.ClientNamespacedWriteModel;
import com.mongodb.internal.client.model.bulk.AbstractClientDeleteModel;
import com.mongodb.internal.client.model.bulk.AbstractClientDeleteOptions;
import com.mongodb.internal.client.model.bulk.AbstractClientNamespacedWriteModel;
import com.mongodb.internal.client.model.bulk.AbstractClientUpdateModel;
import com.mongodb.internal.client.model.bulk.AbstractClientUpdateOptions;
import com.mongodb.internal.client.model.bulk.AcknowledgedSummaryClientBulkWriteResult;
import com.mongodb.internal.client.model.bulk.ConcreteClientBulkWriteOptions;
import com.mongodb.internal.client.model.bulk.ConcreteClientDeleteOneModel;
import com.mongodb.internal.client.model.bulk.ConcreteClientInsertOneModel;
import com.mongodb.internal.client.model.bulk.ConcreteClientReplaceOneModel;
import com.mongodb.internal.client.model.bulk.ConcreteClientReplaceOneOptions;
import com.mongodb.internal.client.model.bulk.ConcreteClientUpdateOneOptions;
import com.mongodb.internal.client.model.bulk.UnacknowledgedClientBulkWriteResult;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.PrivateField;
import java.util.List;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * Translates between a client's bulk write and a collection's. The driver shows the items of the former only through
 * its internal classes.
 */
public final class ClientModels {

    /** One item of a client's bulk write. Its document class is null unless it holds a whole document. */
    public record Item(
            MongoNamespace namespace,
            WriteModel<Object> model,
            @Nullable Class<?> documentClass) {}

    private ClientModels() {}

    /** Translates each kind of item once, so that a driver whose internal classes differ stops the start. */
    public static void selfTest() {
        MongoNamespace any = new MongoNamespace("any.any");
        Document empty = new Document();
        try {
            Stream.of(
                            ClientNamespacedWriteModel.insertOne(any, empty),
                            ClientNamespacedWriteModel.replaceOne(any, empty, empty),
                            ClientNamespacedWriteModel.updateOne(any, empty, empty),
                            ClientNamespacedWriteModel.updateMany(any, empty, List.of(empty)),
                            ClientNamespacedWriteModel.deleteOne(any, empty),
                            ClientNamespacedWriteModel.deleteMany(any, empty))
                    .forEach(ClientModels::item);
            options(ClientBulkWriteOptions.clientBulkWriteOptions());
            result(List.of());
        } catch (LinkageError | ClassCastException otherLayout) {
            throw PrivateField.unsupported("the MongoDB driver's classes for a client's bulk write");
        }
    }

    public static Item item(Object given) {
        AbstractClientNamespacedWriteModel namespaced = (AbstractClientNamespacedWriteModel) given;
        MongoNamespace namespace = namespaced.getNamespace();
        Object model = namespaced.getModel();
        if (model instanceof ConcreteClientInsertOneModel insert) {
            return new Item(
                    namespace,
                    new InsertOneModel<>(insert.getDocument()),
                    insert.getDocument().getClass());
        } else if (model instanceof ConcreteClientReplaceOneModel replace) {
            return new Item(
                    namespace, replace(replace), replace.getReplacement().getClass());
        }
        return new Item(
                namespace,
                model instanceof AbstractClientUpdateModel<?> update
                        ? update(update)
                        : delete((AbstractClientDeleteModel<?>) model),
                null);
    }

    public static BulkWriteOptions options(@Nullable ClientBulkWriteOptions given) {
        BulkWriteOptions options = new BulkWriteOptions();
        if (given instanceof ConcreteClientBulkWriteOptions set) {
            if (set.isVerboseResults()) {
                throw new RoutingException(
                        "A bulk write with verboseResults cannot be routed. Turn it off, or write the items one by one.");
            }
            options.ordered(set.isOrdered());
            set.isBypassDocumentValidation().ifPresent(options::bypassDocumentValidation);
            set.getLet().ifPresent(options::let);
            set.getComment().ifPresent(options::comment);
        }
        return options;
    }

    public static ClientBulkWriteResult result(List<BulkWriteResult> parts) {
        if (!parts.stream().allMatch(BulkWriteResult::wasAcknowledged)) {
            return UnacknowledgedClientBulkWriteResult.INSTANCE;
        }
        return new AcknowledgedSummaryClientBulkWriteResult(
                parts.stream().mapToLong(BulkWriteResult::getInsertedCount).sum(),
                parts.stream().mapToLong(part -> part.getUpserts().size()).sum(),
                parts.stream().mapToLong(BulkWriteResult::getMatchedCount).sum(),
                parts.stream().mapToLong(BulkWriteResult::getModifiedCount).sum(),
                parts.stream().mapToLong(BulkWriteResult::getDeletedCount).sum());
    }

    private static WriteModel<Object> replace(ConcreteClientReplaceOneModel model) {
        ConcreteClientReplaceOneOptions set = model.getOptions();
        ReplaceOptions options = new ReplaceOptions();
        set.getCollation().ifPresent(options::collation);
        set.getHint().ifPresent(options::hint);
        set.getHintString().ifPresent(options::hintString);
        set.getSort().ifPresent(options::sort);
        set.isUpsert().ifPresent(options::upsert);
        return new ReplaceOneModel<>(model.getFilter(), model.getReplacement(), options);
    }

    private static WriteModel<Object> update(AbstractClientUpdateModel<?> model) {
        AbstractClientUpdateOptions set = model.getOptions();
        UpdateOptions options = new UpdateOptions();
        set.getArrayFilters().ifPresent(filters -> options.arrayFilters(listOf(filters)));
        set.getCollation().ifPresent(options::collation);
        set.getHint().ifPresent(options::hint);
        set.getHintString().ifPresent(options::hintString);
        set.isUpsert().ifPresent(options::upsert);
        boolean one = set instanceof ConcreteClientUpdateOneOptions;
        if (set instanceof ConcreteClientUpdateOneOptions sortable) {
            sortable.getSort().ifPresent(options::sort);
        }
        Bson filter = model.getFilter();
        Bson update = model.getUpdate().orElse(null);
        if (update != null) {
            return one ? new UpdateOneModel<>(filter, update, options) : new UpdateManyModel<>(filter, update, options);
        }
        List<Bson> pipeline = listOf(model.getUpdatePipeline().orElseThrow());
        return one ? new UpdateOneModel<>(filter, pipeline, options) : new UpdateManyModel<>(filter, pipeline, options);
    }

    private static WriteModel<Object> delete(AbstractClientDeleteModel<?> model) {
        AbstractClientDeleteOptions set = model.getOptions();
        DeleteOptions options = new DeleteOptions();
        set.getCollation().ifPresent(options::collation);
        set.getHint().ifPresent(options::hint);
        set.getHintString().ifPresent(options::hintString);
        return model instanceof ConcreteClientDeleteOneModel
                ? new DeleteOneModel<>(model.getFilter(), options)
                : new DeleteManyModel<>(model.getFilter(), options);
    }

    private static List<Bson> listOf(Iterable<? extends Bson> items) {
        return StreamSupport.stream(items.spliterator(), false)
                .map(Bson.class::cast)
                .toList();
    }
}
